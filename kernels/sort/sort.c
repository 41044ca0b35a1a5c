// Quicksort of 32-bit keys, which leaves ranges of up to CUTOFF keys to insertion sort.
#define _POSIX_C_SOURCE 199309L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

static void insertion_sort(uint32_t *keys, int count)
{
    for (int i = 1; i < count; i++) {
        uint32_t key = keys[i];
        int slot = i;
        for (; slot > 0 && keys[slot - 1] > key; slot--)
            keys[slot] = keys[slot - 1];
        keys[slot] = key;
    }
}

static uint32_t median(uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t low = a < b ? a : b, high = a < b ? b : a;
    return c < low ? low : c > high ? high : c;
}

static void quicksort(uint32_t *keys, int count, int cutoff)
{
    while (count > cutoff) {
        uint32_t pivot = median(keys[count / 4], keys[count / 2], keys[count - 1 - count / 4]);
        int left = 0, right = count - 1;
        while (left <= right) {
            while (keys[left] < pivot)
                left++;
            while (keys[right] > pivot)
                right--;
            if (left <= right) {
                uint32_t key = keys[left];
                keys[left++] = keys[right];
                keys[right--] = key;
            }
        }
        quicksort(keys, right + 1, cutoff);
        keys += left;
        count -= left;
    }
    insertion_sort(keys, count);
}

int main(int argc, char **argv)
{
    const char *order = argc > 1 ? argv[1] : "random";
    int cutoff = argc > 2 ? atoi(argv[2]) : 16;
    int nearly_sorted = !strcmp(order, "nearly-sorted"), few_values = !strcmp(order, "few-values");
    if (cutoff < 1 || !(nearly_sorted || few_values || !strcmp(order, "random"))) {
        fprintf(stderr, "usage: sort [random|nearly-sorted|few-values] [CUTOFF]\n");
        return 2;
    }
    // The easier orders get more keys, so that all take a similar time.
    int count = nearly_sorted ? 1200000 : few_values ? 800000 : 400000;
    uint32_t *keys = malloc(count * sizeof *keys);
    if (!keys)
        return 1;
    for (int i = 0; i < count; i++)
        keys[i] = nearly_sorted ? i + next_random() % 16 : few_values ? next_random() % 64 : next_random();

    double start = seconds_now();
    quicksort(keys, count, cutoff);
    printf("took %.6f s\n", seconds_now() - start);

    uint64_t checksum = 0;
    for (int i = 0; i < count; i++)
        checksum = (checksum ^ keys[i]) * 0x100000001b3u;
    printf("checksum %016" PRIx64 "\n", checksum);
    free(keys);
    return 0;
}
