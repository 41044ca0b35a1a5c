// Prints the sum of all shortest distances in a random graph.
#include <cstdio>

#include "floyd.h"

int main() {
    Distances distances(400, std::vector<int>(400));
    unsigned seed = 1;
    for (auto &row : distances)
        for (int &distance : row)
            distance = 1 + ((seed = seed * 1103515245 + 12345) >> 22);
    shorten(distances);
    long sum = 0;
    for (auto &row : distances)
        for (int distance : row)
            sum += distance;
    std::printf("%ld\n", sum);
}
