// A tiled matrix product in double precision: C (M by N) = A (M by K) times B (K by N).
#define _POSIX_C_SOURCE 199309L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef TILE
#define TILE 64
#endif

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static double *random_matrix(size_t elements)
{
    double *matrix = malloc(elements * sizeof *matrix);
    for (size_t i = 0; matrix && i < elements; i++)
        matrix[i] = next_random() / 4294967296.0 - 0.5;
    return matrix;
}

static size_t tile_end(size_t start, size_t size)
{
    return start + TILE < size ? start + TILE : size;
}

// Each element adds its terms in the same order whatever the tile, so the result is the same to the last bit.
static void multiply(size_t m, size_t n, size_t k, const double *restrict a, const double *restrict b,
                     double *restrict c)
{
    for (size_t first_term = 0; first_term < k; first_term += TILE)
        for (size_t first_column = 0; first_column < n; first_column += TILE)
            for (size_t row = 0; row < m; row++)
                for (size_t term = first_term; term < tile_end(first_term, k); term++)
                    for (size_t column = first_column; column < tile_end(first_column, n); column++)
                        c[row * n + column] += a[row * k + term] * b[term * n + column];
}

int main(int argc, char **argv)
{
    int m = 512, n = 512, k = 512;
    if ((argc > 1 && sscanf(argv[1], "%dx%dx%d", &m, &n, &k) != 3) || m < 1 || n < 1 || k < 1) {
        fprintf(stderr, "usage: gemm [MxNxK]\n");
        return 2;
    }
    double *a = random_matrix((size_t)m * k);
    double *b = random_matrix((size_t)k * n);
    double *c = calloc((size_t)m * n, sizeof *c);
    if (!a || !b || !c)
        return 1;

    double start = seconds_now();
    multiply(m, n, k, a, b, c);
    printf("took %.6f s\n", seconds_now() - start);

    uint64_t checksum = 0;
    for (size_t i = 0; i < (size_t)m * n; i++) {
        uint64_t bits;
        memcpy(&bits, &c[i], sizeof bits);
        checksum = (checksum ^ bits ^ checksum >> 32) * 0x100000001b3u;
    }
    printf("checksum %016" PRIx64 "\n", checksum);
    free(a);
    free(b);
    free(c);
    return 0;
}
