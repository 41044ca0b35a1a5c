// A round trip through bzip2 with its largest blocks, the default of its command.
#include "bzlib.h"
#include "round_trip.h"

enum { BLOCK_SIZE_100K = 9 };

static size_t pack(char *to, size_t capacity, char *from, size_t size)
{
    unsigned written = capacity;
    return BZ2_bzBuffToBuffCompress(to, &written, from, size, BLOCK_SIZE_100K, 0, 0) == BZ_OK ? written : 0;
}

static size_t unpack(char *to, size_t capacity, char *from, size_t size)
{
    unsigned written = capacity;
    return BZ2_bzBuffToBuffDecompress(to, &written, from, size, 0, 0) == BZ_OK ? written : 0;
}

int main(int argc, char **argv)
{
    return round_trip(argc, argv, pack, unpack);
}
