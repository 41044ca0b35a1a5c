// A round trip through zlib at its default level.
#include "round_trip.h"
#include "zlib.h"

static size_t pack(char *to, size_t capacity, char *from, size_t size)
{
    uLongf written = capacity;
    return compress((Bytef *)to, &written, (Bytef *)from, size) == Z_OK ? written : 0;
}

static size_t unpack(char *to, size_t capacity, char *from, size_t size)
{
    uLongf written = capacity;
    return uncompress((Bytef *)to, &written, (Bytef *)from, size) == Z_OK ? written : 0;
}

int main(int argc, char **argv)
{
    return round_trip(argc, argv, pack, unpack);
}
