// In a file of its own, as in a library: only link-time optimisation sees that arrays do not overlap.
#include <stdlib.h>

void *allocate(size_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, 4096, bytes))
        exit(1);
    return memory;
}
