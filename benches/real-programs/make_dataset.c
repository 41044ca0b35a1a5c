// Writes data to compress, from a fixed seed: prose, a CSV table, or 16-bit audio samples.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 8192, LONGEST_WORD = 10 };

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

// Small values are far more likely, as with the ranks of words and letters.
static uint32_t skewed_below(uint32_t limit)
{
    uint32_t bound = 1 + next_random() % limit;
    bound = 1 + next_random() % bound;
    return next_random() % bound;
}

static const char *random_word(void)
{
    static char words[WORDS][LONGEST_WORD + 1];
    char *word = words[skewed_below(WORDS)];
    if (!word[0])
        for (int left = 2 + next_random() % (LONGEST_WORD - 1); left > 0; left--)
            word[left - 1] = "etaoinshrdlcumwfgypbvkjxqz"[(skewed_below(26) + next_random() % 8) % 26];
    return word;
}

// Each writer adds one piece and returns its size.
static int write_word(void)
{
    const char *word = random_word();
    return printf("%s%s", word, next_random() % 12 ? " " : ".\n");
}

static int write_row(void)
{
    static unsigned timestamp = 1700000000;
    timestamp += skewed_below(30);
    const char *page = random_word();
    unsigned status = next_random() % 20 ? 200 : 404;
    return printf("%u,GET,/articles/%s.html,%u,%u\n", timestamp, page, status, (unsigned)skewed_below(50000));
}

static int write_sample(void)
{
    static int level;
    level += (int)(next_random() % 33) - 16 - level / 64;
    putchar((unsigned)level & 0xff);
    putchar((unsigned)level >> 8 & 0xff);
    return 2;
}

int main(int argc, char **argv)
{
    const char *kind = argc == 3 ? argv[1] : "";
    int (*write_piece)(void) = !strcmp(kind, "text")      ? write_word
                               : !strcmp(kind, "table")   ? write_row
                               : !strcmp(kind, "samples") ? write_sample
                                                          : NULL;
    if (!write_piece) {
        fprintf(stderr, "usage: make_dataset text|table|samples BYTES\n");
        return 2;
    }
    for (long left = atol(argv[2]); left > 0 && !ferror(stdout);)
        left -= write_piece();
    return fflush(stdout) != 0 || ferror(stdout);
}
