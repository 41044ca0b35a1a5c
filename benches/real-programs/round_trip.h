// What the compression drivers share: read a file, pack it, unpack it, compare, and print a checksum.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Returns the number of bytes written, or 0 on failure.
typedef size_t Codec(char *to, size_t capacity, char *from, size_t size);

static void require(int holds, const char *path, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", path, problem);
        exit(1);
    }
}

static int round_trip(int argc, char **argv, Codec *pack, Codec *unpack)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE\n", argv[0]);
        return 2;
    }
    const char *path = argv[1];
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, path, "cannot open; prepare.sh makes the datasets");
    long length = ftell(file);
    require(length > 0, path, "is empty");
    rewind(file);

    size_t size = length, capacity = size + size / 50 + 1024; // Incompressible data grows a little.
    char *original = malloc(size), *packed = malloc(capacity), *restored = malloc(size);
    require(original && packed && restored, path, "out of memory");
    require(fread(original, 1, size, file) == size, path, "cannot read");
    fclose(file);

    size_t packed_size = pack(packed, capacity, original, size);
    require(packed_size > 0, path, "compression failed");
    require(unpack(restored, size, packed, packed_size) == size && memcmp(original, restored, size) == 0, path,
            "the expanded data differs from the original");

    uint64_t checksum = 0;
    for (size_t i = 0; i < packed_size; i++)
        checksum = (checksum ^ (unsigned char)packed[i]) * 0x100000001b3u;
    printf("%zu bytes to %zu, checksum %016" PRIx64 "\n", size, packed_size, checksum);
    free(original);
    free(packed);
    free(restored);
    return 0;
}
