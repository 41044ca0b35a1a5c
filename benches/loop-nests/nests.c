// Seven numerical loop nests of the kind that compiler studies use. -DNEST=name picks one,
// and -DSIZE=n its size, which is under SIDE.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIDE = 520 };
typedef double Matrix[SIDE][SIDE];
#define FOR(i, from, to) for (int i = from; i < to; i++)

static inline void two_products(int n, Matrix a, Matrix b, Matrix c, Matrix d) {
    FOR(i, 0, n) FOR(j, 0, n) {
        c[i][j] = 0;
        FOR(k, 0, n) c[i][j] += 1.5 * a[i][k] * b[k][j];
    }
    FOR(i, 0, n) FOR(j, 0, n) {
        d[i][j] *= 1.2;
        FOR(k, 0, n) d[i][j] += c[i][k] * a[k][j];
    }
}

static inline void rank_update(int n, Matrix a, Matrix b, Matrix c, Matrix d) {
    FOR(i, 0, n) FOR(k, 0, n) FOR(j, 0, i + 1) c[i][j] += a[j][k] * 1.5 * b[i][k] + b[j][k] * 1.5 * a[i][k];
}

static inline void relaxation(int n, Matrix a, Matrix b, Matrix c, Matrix d) {
    FOR(step, 0, n) {
        FOR(i, 1, n) FOR(j, 1, n) b[i][j] = 0.2 * (a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j] + a[i - 1][j]);
        FOR(i, 1, n) FOR(j, 1, n) a[i][j] = 0.2 * (b[i][j] + b[i][j - 1] + b[i][j + 1] + b[i + 1][j] + b[i - 1][j]);
    }
}

static inline void field(int n, Matrix x, Matrix y, Matrix z, Matrix d) {
    FOR(step, 0, n) {
        FOR(j, 0, n) y[0][j] = step;
        FOR(i, 1, n) FOR(j, 0, n) y[i][j] -= 0.5 * (z[i][j] - z[i - 1][j]);
        FOR(i, 0, n) FOR(j, 1, n) x[i][j] -= 0.5 * (z[i][j] - z[i][j - 1]);
        FOR(i, 0, n) FOR(j, 0, n) z[i][j] -= 0.7 * (x[i][j + 1] - x[i][j] + y[i + 1][j] - y[i][j]);
    }
}

static inline void covariance(int n, Matrix a, Matrix b, Matrix c, Matrix d) {
    FOR(j, 0, n) {
        b[0][j] = 0;
        FOR(i, 0, n) b[0][j] += a[i][j];
    }
    FOR(i, 0, n) FOR(j, 0, n) a[i][j] -= b[0][j] / n;
    FOR(i, 0, n) FOR(j, i, n) {
        c[i][j] = 0;
        FOR(k, 0, n) c[i][j] += a[k][i] * a[k][j];
        c[j][i] = c[i][j] /= n - 1;
    }
}

static inline void factorisation(int n, Matrix a, Matrix b, Matrix c, Matrix d) {
    FOR(i, 0, n) a[i][i] += n;
    FOR(i, 0, n) {
        FOR(j, 0, i) {
            FOR(k, 0, j) a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        FOR(j, i, n) FOR(k, 0, i) a[i][j] -= a[i][k] * a[k][j];
    }
}

static inline void paths(int n, Matrix a, Matrix b, Matrix c, Matrix d) {
    int(*path)[SIDE] = malloc(sizeof(int[SIDE][SIDE]));
    FOR(i, 0, n) FOR(j, 0, n) path[i][j] = 1 + 999 * a[i][j];
    FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n)
        path[i][j] = path[i][j] < path[i][k] + path[k][j] ? path[i][j] : path[i][k] + path[k][j];
    FOR(i, 0, n) FOR(j, 0, n) a[i][j] = path[i][j];
    free(path);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

void *allocate(size_t bytes);

static void fill(Matrix matrix, int seed) {
    FOR(i, 0, SIDE) FOR(j, 0, SIDE) matrix[i][j] = (i * 7919 + j * 31 + seed) % 1013 / 1013.0;
}

static uint64_t checksum(Matrix matrix) {
    uint64_t sum = 0, bits;
    FOR(i, 0, SIDE) FOR(j, 0, SIDE) {
        memcpy(&bits, &matrix[i][j], sizeof bits);
        sum = (sum ^ bits ^ sum >> 32) * 0x100000001b3u;
    }
    return sum;
}

int main(void) {
    double(*a)[SIDE] = allocate(sizeof(Matrix)), (*b)[SIDE] = allocate(sizeof(Matrix));
    double(*c)[SIDE] = allocate(sizeof(Matrix)), (*d)[SIDE] = allocate(sizeof(Matrix));
    fill(a, 0), fill(b, 1), fill(c, 2), fill(d, 3);
    double start = now();
    NEST(SIZE, a, b, c, d);
    printf("took %.6f s\n", now() - start);
    printf("%016llx\n", (unsigned long long)(checksum(a) + checksum(b) + checksum(c) + checksum(d)));
}
