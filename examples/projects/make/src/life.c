#include "life.h"

// In a file of its own, so only link-time optimisation can inline it.
int survives(int is_alive, int neighbours) { return (neighbours == 3) | (is_alive & (neighbours == 2)); }
