// LZ77 with hash chains: compresses generated data, expands it again and compares.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 1 << 20, WINDOW = 1 << 16, HASH_BITS = 15, MIN_MATCH = 4, MAX_MATCH = 255, MAX_CANDIDATES = 16 };

static uint8_t original[SIZE], packed[2 * SIZE], restored[SIZE];

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

// Strings words together from a random vocabulary, with some words far more common than others.
static void generate(uint32_t letters, uint32_t words, uint32_t longest_word)
{
    static uint8_t vocabulary[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        vocabulary[i] = (uint8_t)('a' + next_random() % letters);
    for (int at = 0; at < SIZE;) {
        uint32_t rarity = 1 + next_random() % words, word = next_random() % rarity;
        for (uint32_t i = 0; i <= word * 7 % longest_word && at < SIZE; i++)
            original[at++] = vocabulary[(word * longest_word + i) % WINDOW];
    }
}

static uint32_t hash_at(int at)
{
    const uint8_t *bytes = original + at;
    return (bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24) * 2654435761u >> (32 - HASH_BITS);
}

// A literal is 0 and the byte; a match is its length and a 16-bit distance. Returns the packed size.
static int compress(void)
{
    static int latest[1 << HASH_BITS], earlier[WINDOW]; // Position 0 ends a chain.
    int size = 0;
    for (int at = 0; at < SIZE;) {
        int longest = SIZE - at < MAX_MATCH ? SIZE - at : MAX_MATCH, best = 0, distance = 0;
        int candidate = longest >= MIN_MATCH ? latest[hash_at(at)] : 0;
        for (int tried = 0; tried < MAX_CANDIDATES && candidate > 0 && at - candidate < WINDOW; tried++) {
            int length = 0;
            while (length < longest && original[candidate + length] == original[at + length])
                length++;
            if (length > best) {
                best = length;
                distance = at - candidate;
            }
            candidate = earlier[candidate % WINDOW];
        }
        int is_match = best >= MIN_MATCH;
        packed[size++] = (uint8_t)(is_match ? best : 0);
        packed[size++] = (uint8_t)(is_match ? distance : original[at]);
        if (is_match)
            packed[size++] = (uint8_t)(distance >> 8);
        for (int end = at + (is_match ? best : 1); at < end; at++) {
            if (at + MIN_MATCH <= SIZE) {
                earlier[at % WINDOW] = latest[hash_at(at)];
                latest[hash_at(at)] = at;
            }
        }
    }
    return size;
}

static void expand(int size)
{
    uint8_t *out = restored;
    for (const uint8_t *in = packed; in < packed + size; in += in[0] ? 3 : 2) {
        if (in[0] == 0)
            *out++ = in[1];
        for (int left = in[0]; left > 0; left--, out++)
            *out = *(out - (in[1] | in[2] << 8));
    }
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "text";
    if (!strcmp(kind, "text"))
        generate(26, 4000, 10);
    else if (!strcmp(kind, "genome"))
        generate(4, 16000, 4);
    else if (!strcmp(kind, "binary"))
        generate(256, 12000, 6);
    else {
        fprintf(stderr, "usage: compress [text|genome|binary]\n");
        return 2;
    }

    int size = compress();
    expand(size);
    if (memcmp(original, restored, SIZE) != 0) {
        fprintf(stderr, "the expanded data differs from the original\n");
        return 1;
    }
    uint64_t checksum = 0;
    for (int i = 0; i < size; i++)
        checksum = (checksum ^ packed[i]) * 0x100000001b3u;
    printf("%d bytes, checksum %016" PRIx64 "\n", size, checksum);
    return 0;
}
