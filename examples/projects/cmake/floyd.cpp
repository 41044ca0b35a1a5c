#include "floyd.h"

// Floyd and Warshall's shortest paths between all pairs.
void shorten(Distances &distances) {
    for (unsigned via = 0; via < distances.size(); via++)
        for (auto &from : distances) {
            const int there = from[via], *onward = distances[via].data();
            for (unsigned long to = 0; to < from.size(); to++)
                from[to] = there + onward[to] < from[to] ? there + onward[to] : from[to];
        }
}
