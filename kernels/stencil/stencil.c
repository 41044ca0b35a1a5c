// Heat spreading over a plate with fixed edges: Jacobi steps of a nine-point stencil.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Every plate gets about this many cell updates, so smaller ones take more steps.
enum { CELL_UPDATES = 80000000 };

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static void diffuse(int width, int height, const float *restrict from, float *restrict to)
{
    for (int y = 1; y < height - 1; y++) {
        const float *above = from + (y - 1) * width, *row = above + width, *below = row + width;
        for (int x = 1; x < width - 1; x++) {
            float sides = (above[x] + below[x]) + (row[x - 1] + row[x + 1]);
            float corners = (above[x - 1] + above[x + 1]) + (below[x - 1] + below[x + 1]);
            to[y * width + x] = 0.25f * row[x] + 0.125f * sides + 0.0625f * corners;
        }
    }
}

int main(int argc, char **argv)
{
    int width = 258, height = 258;
    if ((argc > 1 && sscanf(argv[1], "%dx%d", &width, &height) != 2) || width < 3 || height < 3 ||
        width > CELL_UPDATES / height) {
        fprintf(stderr, "usage: stencil [WIDTHxHEIGHT]\n");
        return 2;
    }
    int cells = width * height;
    float *plate = malloc(cells * sizeof *plate), *next = malloc(cells * sizeof *next);
    if (!plate || !next)
        return 1;
    for (int i = 0; i < cells; i++)
        plate[i] = next[i] = 20.0f + next_random() % 8000 / 100.0f;

    for (int step = 0; step < CELL_UPDATES / cells; step++) {
        diffuse(width, height, plate, next);
        float *previous = plate;
        plate = next;
        next = previous;
    }

    uint64_t checksum = 0;
    for (int i = 0; i < cells; i++) {
        uint32_t bits;
        memcpy(&bits, &plate[i], sizeof bits);
        checksum = (checksum ^ bits) * 0x100000001b3u;
    }
    printf("checksum %016" PRIx64 "\n", checksum);
    free(plate);
    free(next);
    return 0;
}
