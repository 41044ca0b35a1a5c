// Bodies under softened gravity: forces between all pairs, and semi-implicit Euler steps.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Every system gets about this many interactions, so smaller ones take more steps.
enum { INTERACTIONS = 8000000, MAX_BODIES = 2048, AXES = 3 };

static const double TIME_STEP = 1e-3, SOFTENING = 1e-2;

static double mass[MAX_BODIES], position[AXES][MAX_BODIES], velocity[AXES][MAX_BODIES];

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

// Softening makes a body's pull on itself zero, so the inner loop needs no branch.
static void accelerate(int bodies)
{
    for (int source = 0; source < bodies; source++) {
        for (int body = 0; body < bodies; body++) {
            double dx = position[0][source] - position[0][body];
            double dy = position[1][source] - position[1][body];
            double dz = position[2][source] - position[2][body];
            double squared_distance = dx * dx + dy * dy + dz * dz + SOFTENING;
            double pull = TIME_STEP * mass[source] / (squared_distance * sqrt(squared_distance));
            velocity[0][body] += pull * dx;
            velocity[1][body] += pull * dy;
            velocity[2][body] += pull * dz;
        }
    }
}

static void move(int bodies)
{
    for (int axis = 0; axis < AXES; axis++)
        for (int body = 0; body < bodies; body++)
            position[axis][body] += TIME_STEP * velocity[axis][body];
}

int main(int argc, char **argv)
{
    int bodies = argc > 1 ? atoi(argv[1]) : 100;
    if (bodies < 2 || bodies > MAX_BODIES) {
        fprintf(stderr, "usage: nbody [BODIES, from 2 to %d]\n", MAX_BODIES);
        return 2;
    }
    for (int body = 0; body < bodies; body++) {
        mass[body] = (0.5 + next_random() / 4294967296.0) / bodies;
        for (int axis = 0; axis < AXES; axis++)
            position[axis][body] = next_random() / 4294967296.0 - 0.5;
    }

    for (int step = 0; step < INTERACTIONS / (bodies * bodies); step++) {
        accelerate(bodies);
        move(bodies);
    }

    // The motion is chaotic, so no tolerance would suit every size: compare the bits.
    uint64_t checksum = 0;
    for (int axis = 0; axis < AXES; axis++) {
        for (int body = 0; body < bodies; body++) {
            uint64_t bits;
            memcpy(&bits, &position[axis][body], sizeof bits);
            checksum = (checksum ^ bits ^ checksum >> 32) * 0x100000001b3u;
        }
    }
    printf("checksum %016" PRIx64 "\n", checksum);
    return 0;
}
