// Counts a stream of keys in a growing hash table with linear probing.
// The table doubles when it is MAX_LOAD_PERCENT full, which is read from the environment.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { STREAM_LENGTH = 2000000 };

typedef struct {
    uint32_t key, count; // A count of 0 marks a free slot.
} Slot;

typedef struct {
    Slot *slots;
    size_t capacity, used; // The capacity is a power of two.
} Table;

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15u;
    return bits ^ bits >> 32;
}

static Slot *find_slot(const Table *table, uint32_t key)
{
    size_t mask = table->capacity - 1, at = scramble(key) & mask;
    while (table->slots[at].count && table->slots[at].key != key)
        at = (at + 1) & mask;
    return &table->slots[at];
}

static void resize(Table *table, size_t capacity)
{
    Table resized = {calloc(capacity, sizeof(Slot)), capacity, table->used};
    if (!resized.slots)
        exit(1);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].count)
            *find_slot(&resized, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = resized;
}

int main(int argc, char **argv)
{
    const char *load_setting = getenv("MAX_LOAD_PERCENT");
    int max_load_percent = load_setting ? atoi(load_setting) : 75;
    int possible_keys = argc > 1 ? atoi(argv[1]) : 45000;
    if (possible_keys < 1 || max_load_percent < 1 || max_load_percent > 99) {
        fprintf(stderr, "usage: [MAX_LOAD_PERCENT=1..99] hash [POSSIBLE_KEYS]\n");
        return 2;
    }

    Table table = {0};
    resize(&table, 128);
    for (int i = 0; i < STREAM_LENGTH; i++) {
        uint32_t key = next_random() % possible_keys;
        Slot *slot = find_slot(&table, key);
        slot->key = key;
        if (slot->count++ == 0 && ++table.used * 100 > table.capacity * max_load_percent)
            resize(&table, 2 * table.capacity);
    }

    // A sum, because the order of the slots depends on the load limit.
    uint64_t checksum = 0;
    for (size_t i = 0; i < table.capacity; i++)
        if (table.slots[i].count)
            checksum += scramble((uint64_t)table.slots[i].key << 32 | table.slots[i].count);
    printf("%zu keys, checksum %016" PRIx64 "\n", table.used, checksum);
    free(table.slots);
    return 0;
}
