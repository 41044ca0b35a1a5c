// C = A B for square matrices, laid out as a BLAS does it: blocks of A and B are packed for the caches, and a
// small tile of C stays in vector registers.
//
//   VECTOR         floats in a vector
//   ROWS, VECTORS  the tile: so many rows of so many vectors
//   SPLIT_K        the terms of each sum are taken this many at a time, which is the depth of the packed blocks
//   BLOCK_TILES    the width of B's packed block, in tiles
//   UNROLL         terms in one turn of the innermost loop
#define _POSIX_C_SOURCE 200112L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COLUMNS (VECTORS * VECTOR)
#define BLOCK_COLUMNS (BLOCK_TILES * COLUMNS)
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(times) PRAGMA(GCC unroll times) for

typedef float floats __attribute__((vector_size(VECTOR * sizeof(float))));
typedef floats floats_anywhere __attribute__((aligned(sizeof(float)), may_alias));

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

// Adds the product of a packed strip of A and one of B to a tile. Inlined, it would have to share the registers.
__attribute__((noinline)) static void add_tile(size_t depth, const float *a, const float *b, float *c, size_t pitch)
{
    floats sums[ROWS][VECTORS] = {0};
    UNROLLED(UNROLL) (size_t k = 0; k < depth; k++)
        UNROLLED(ROWS) (int i = 0; i < ROWS; i++)
            UNROLLED(VECTORS) (int j = 0; j < VECTORS; j++)
                sums[i][j] += a[i * SPLIT_K + k] * ((const floats_anywhere *)(b + k * COLUMNS))[j];
    UNROLLED(ROWS) (int i = 0; i < ROWS; i++)
        UNROLLED(VECTORS) (int j = 0; j < VECTORS; j++)
            ((floats_anywhere *)(c + i * pitch))[j] += sums[i][j];
}

// The same for a tile of which only `rows` by `columns` lie within C.
static void add_edge(size_t depth, const float *a, const float *b, float *c, size_t pitch, size_t rows, size_t columns)
{
    float tile[ROWS * COLUMNS] = {0};
    add_tile(depth, a, b, tile, COLUMNS);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            c[i * pitch + j] += tile[i * COLUMNS + j];
}

// Lays a block of B out as strips of one tile's width, each of which is then read straight through.
static void pack_b(size_t depth, size_t width, const float *b, size_t n, float *packed)
{
    for (size_t k = 0; k < depth; k++)
        for (size_t left = 0; left < width; left += COLUMNS) {
            float *row = packed + left * depth + k * COLUMNS;
            if (left + COLUMNS <= width) {
                memcpy(row, b + k * n + left, COLUMNS * sizeof *b);
            } else {
                memset(row, 0, COLUMNS * sizeof *b);
                memcpy(row, b + k * n + left, (width - left) * sizeof *b);
            }
        }
}

void multiply(size_t n, const float *a, const float *b, float *c)
{
    static _Alignas(64) float packed_a[ROWS * SPLIT_K], packed_b[SPLIT_K * BLOCK_COLUMNS];
    memset(c, 0, n * n * sizeof *c);
    for (size_t block = 0; block < n; block += BLOCK_COLUMNS)
        for (size_t first = 0; first < n; first += SPLIT_K) {
            size_t width = least(BLOCK_COLUMNS, n - block), depth = least(SPLIT_K, n - first);
            pack_b(depth, width, b + first * n + block, n, packed_b);
            for (size_t top = 0; top < n; top += ROWS) {
                size_t rows = least(ROWS, n - top);
                for (size_t i = 0; i < rows; i++)
                    memcpy(packed_a + i * SPLIT_K, a + (top + i) * n + first, depth * sizeof *a);
                for (size_t left = 0; left < width; left += COLUMNS) {
                    size_t columns = least(COLUMNS, width - left);
                    float *strip = packed_b + left * depth, *tile = c + top * n + block + left;
                    if (rows == ROWS && columns == COLUMNS)
                        add_tile(depth, packed_a, strip, tile, n);
                    else
                        add_edge(depth, packed_a, strip, tile, n, rows, columns);
                }
            }
        }
}

// Small whole numbers make every sum exact, so the result is the same to the last bit in any order of adding.
static void fill(float *matrix, size_t elements)
{
    static uint64_t state = 1;
    for (size_t i = 0; i < elements; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        matrix[i] = (float)(state >> 60) - 8;
    }
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    long size = argc == 2 ? atol(argv[1]) : 0;
    if (size < 1 || size > 65536) {
        fprintf(stderr, "usage: wide N, from 1 to 65536\n");
        return 2;
    }
    size_t n = size;
    void *memory;
    if (posix_memalign(&memory, 64, 3 * n * n * sizeof(float))) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }
    float *a = memory, *b = a + n * n, *c = b + n * n;
    // C is filled too, so that its pages are there before the clock starts.
    fill(memory, 3 * n * n);

    double start = seconds_now();
    multiply(n, a, b, c);
    printf("took %.9f s\n", seconds_now() - start);

    uint64_t checksum = 0;
    for (size_t i = 0; i < n * n; i++)
        checksum = (checksum ^ (uint64_t)(int64_t)c[i] ^ checksum >> 32) * 0x100000001b3u;
    printf("checksum %016" PRIx64 "\n", checksum);
    free(memory);
    return 0;
}
