// Keeps a core busy for argv[1] milliseconds, give or take the share argv[2] of normal noise.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const double start = now_ms();
    srand48((long)(start * 1e6) ^ getpid());
    const double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
    const double end = start + atof(argv[1]) * exp(atof(argv[2]) * normal);
    while (now_ms() < end) {
    }
    puts("done");
}
