// Conway's Game of Life: prints how many cells live after some generations.
#include <stdio.h>
#include <stdlib.h>

#include "life.h"

static Board boards[2];

static void step(Board now, Board next) {
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            int around = now[y - 1][x - 1] + now[y - 1][x] + now[y - 1][x + 1] + now[y][x - 1] + now[y][x + 1] +
                         now[y + 1][x - 1] + now[y + 1][x] + now[y + 1][x + 1];
            next[y][x] = survives(now[y][x], around);
        }
}

int main(int argc, char **argv) {
    int generations = argc > 1 ? atoi(argv[1]) : 100, alive = 0;
    unsigned seed = 1;
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            boards[0][y][x] = (seed = seed * 1103515245 + 12345) >> 31;
    for (int generation = 0; generation < generations; generation++)
        step(boards[generation % 2], boards[1 - generation % 2]);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            alive += boards[generations % 2][y][x];
    printf("%d\n", alive);
}
