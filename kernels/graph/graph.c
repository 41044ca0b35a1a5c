// Dijkstra's shortest paths with a binary heap, from several sources of a random directed graph.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SOURCES = 4 };

typedef struct {
    uint32_t target, length;
} Edge;

typedef struct {
    uint32_t distance, node;
} Visit;

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static void push(Visit *heap, size_t *size, Visit visit)
{
    size_t at = (*size)++;
    for (; at > 0 && heap[(at - 1) / 2].distance > visit.distance; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = visit;
}

static Visit pop(Visit *heap, size_t *size)
{
    Visit nearest = heap[0], last = heap[--*size];
    size_t at = 0;
    for (size_t child = 1; child < *size; at = child, child = 2 * at + 1) {
        if (child + 1 < *size && heap[child + 1].distance < heap[child].distance)
            child++;
        if (last.distance <= heap[child].distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return nearest;
}

static void shortest_paths(int nodes, size_t degree, const Edge *edges, int source, uint32_t *distances, Visit *heap)
{
    for (int node = 0; node < nodes; node++)
        distances[node] = node == source ? 0 : UINT32_MAX;
    size_t size = 0;
    push(heap, &size, (Visit){0, source});
    while (size > 0) {
        Visit visit = pop(heap, &size);
        if (visit.distance > distances[visit.node])
            continue; // A shorter path was found after this one was queued.
        for (size_t i = 0; i < degree; i++) {
            Edge edge = edges[visit.node * degree + i];
            if (visit.distance + edge.length < distances[edge.target]) {
                distances[edge.target] = visit.distance + edge.length;
                push(heap, &size, (Visit){distances[edge.target], edge.target});
            }
        }
    }
}

int main(int argc, char **argv)
{
    int nodes = 20000, degree = 24;
    if ((argc > 1 && sscanf(argv[1], "%dx%d", &nodes, &degree) != 2) || nodes < SOURCES || degree < 1) {
        fprintf(stderr, "usage: graph [NODESxDEGREE]\n");
        return 2;
    }
    size_t edge_count = (size_t)nodes * degree;
    Edge *edges = calloc(edge_count, sizeof *edges);
    Visit *heap = calloc(edge_count, sizeof *heap); // An edge queues its target at most once.
    uint32_t *distances = calloc(nodes, sizeof *distances);
    if (!edges || !heap || !distances)
        return 1;
    for (size_t i = 0; i < edge_count; i++) {
        edges[i].target = next_random() % nodes;
        edges[i].length = 1 + next_random() % 1000;
    }

    uint64_t checksum = 0;
    for (int source = 0; source < SOURCES; source++) {
        shortest_paths(nodes, degree, edges, source, distances, heap);
        for (int node = 0; node < nodes; node++)
            checksum = (checksum ^ distances[node]) * 0x100000001b3u;
    }
    printf("checksum %016" PRIx64 "\n", checksum);
    free(edges);
    free(heap);
    free(distances);
    return 0;
}
