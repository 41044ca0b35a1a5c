// A blocked product of two square matrices. The size and the tile come from the environment, as in the input-aware
// study of Collective Knowledge, so one build serves every measurement.
#define _POSIX_C_SOURCE 199309L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// A small product is too quick for the clock, and the first one finds the caches cold. So it is repeated for this
// long, in batches of at least BATCH_OPERATIONS, and the quickest batch gives the time.
#define LEAST_SECONDS 0.01
#define BATCH_OPERATIONS 100000

static size_t setting(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    long long value = text ? strtoll(text, &end, 10) : 0;
    if (value < 1 || value > INT32_MAX || *end) {
        fprintf(stderr, "set %s to a whole number from 1 to %d\n", name, INT32_MAX);
        exit(2);
    }
    return (size_t)value;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static float *random_matrix(size_t n)
{
    static uint64_t state = 1;
    float *matrix = calloc(n * n, sizeof *matrix);
    if (!matrix) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
    for (size_t i = 0; i < n * n; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        matrix[i] = (state >> 40) / 16777216.0f - 0.5f;
    }
    return matrix;
}

static size_t tile_end(size_t start, size_t tile, size_t n)
{
    return start + tile < n ? start + tile : n;
}

// A tile of n is the plain triple loop. Each element adds its terms in the same order whatever the tile, so the
// result is the same to the last bit.
static void multiply(size_t n, size_t tile, const float *restrict a, const float *restrict b, float *restrict c)
{
    memset(c, 0, n * n * sizeof *c);
    for (size_t first_row = 0; first_row < n; first_row += tile)
        for (size_t first_column = 0; first_column < n; first_column += tile)
            for (size_t first_term = 0; first_term < n; first_term += tile)
                for (size_t row = first_row; row < tile_end(first_row, tile, n); row++)
                    for (size_t column = first_column; column < tile_end(first_column, tile, n); column++) {
                        float sum = c[row * n + column];
                        for (size_t term = first_term; term < tile_end(first_term, tile, n); term++)
                            sum += a[row * n + term] * b[term * n + column];
                        c[row * n + column] = sum;
                    }
}

int main(void)
{
    size_t n = setting("CT_MATRIX_DIMENSION"), tile = setting("CT_BLOCK_SIZE");
    float *a = random_matrix(n), *b = random_matrix(n), *c = random_matrix(n);

    // Through a volatile pointer, the compiler cannot see that the repeats are needless.
    void (*volatile product)(size_t, size_t, const float *, const float *, float *) = multiply;
    size_t batch = 1 + BATCH_OPERATIONS / n / n / n;
    double best = 1e300, start = seconds_now();
    for (double before = start; before - start < LEAST_SECONDS;) {
        for (size_t i = 0; i < batch; i++)
            product(n, tile, a, b, c);
        double after = seconds_now(), each = (after - before) / batch;
        best = each < best ? each : best;
        before = after;
    }
    printf("took %.12f s\n", best);

    uint64_t checksum = 0;
    for (size_t i = 0; i < n * n; i++) {
        uint32_t bits;
        memcpy(&bits, &c[i], sizeof bits);
        checksum = (checksum ^ bits ^ checksum >> 32) * 0x100000001b3u;
    }
    printf("checksum %016" PRIx64 "\n", checksum);
    free(a);
    free(b);
    free(c);
    return 0;
}
