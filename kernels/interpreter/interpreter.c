// A register machine with switch dispatch, and three bytecode programs that stress it differently.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef enum {
    SET, ADD, ADD_CONSTANT, MULTIPLY, AND, SHIFT_RIGHT, LOAD, STORE,
    IF_ZERO, IF_LESS, CALL, RETURN, PUSH, POP, EMIT, HALT
} Opcode;

// `a` and `b` are registers; `c` is a register, a constant or a jump target.
typedef struct {
    uint8_t opcode, a, b;
    int32_t c;
} Instruction;

// The registers. ZERO and ONE hold those constants.
enum { ZERO, ONE, LIMIT, N, X, Y, Z, REGISTERS };
enum { MEMORY_SIZE = 1 << 20, STACK_SIZE = 256 };

// Unpredictable branches: the length of the Collatz sequence from each N.
static const Instruction collatz[] = {
    [0] = {SET, LIMIT, 0, 25000}, {SET, N, 0, 2},
    [2] = {ADD, X, N, ZERO}, {SET, Y, 0, 0},
    [4] = {AND, Z, X, ONE}, {IF_ZERO, Z, 0, 9},
    [6] = {SET, Z, 0, 3}, {MULTIPLY, X, X, Z}, {ADD_CONSTANT, X, X, 1},
    [9] = {SHIFT_RIGHT, X, X, 1}, {ADD_CONSTANT, Y, Y, 1}, {IF_LESS, ONE, X, 4},
    [12] = {EMIT, Y, 0, 0}, {ADD_CONSTANT, N, N, 1}, {IF_LESS, N, LIMIT, 2}, {HALT, 0, 0, 0},
};

// Tight loops over memory: the sieve of Eratosthenes.
static const Instruction sieve[] = {
    [0] = {SET, LIMIT, 0, MEMORY_SIZE}, {SET, N, 0, 2},
    [2] = {LOAD, X, N, 0}, {IF_LESS, ZERO, X, 9},
    [4] = {EMIT, N, 0, 0}, {ADD, X, N, ZERO},
    [6] = {STORE, ONE, X, 0}, {ADD, X, X, N}, {IF_LESS, X, LIMIT, 6},
    [9] = {ADD_CONSTANT, N, N, 1}, {IF_LESS, N, LIMIT, 2}, {HALT, 0, 0, 0},
};

// Calls and the stack: the Fibonacci number of N, by recursion, into X.
static const Instruction fibonacci[] = {
    [0] = {SET, N, 0, 30}, {CALL, 0, 0, 4}, {EMIT, X, 0, 0}, {HALT, 0, 0, 0},
    [4] = {IF_LESS, ONE, N, 7}, {ADD, X, N, ZERO}, {RETURN, 0, 0, 0},
    [7] = {PUSH, N, 0, 0}, {ADD_CONSTANT, N, N, -1}, {CALL, 0, 0, 4}, {POP, N, 0, 0},
    [11] = {PUSH, X, 0, 0}, {ADD_CONSTANT, N, N, -2}, {CALL, 0, 0, 4}, {POP, Y, 0, 0},
    [15] = {ADD, X, X, Y}, {RETURN, 0, 0, 0},
};

// Returns a checksum of all that the program emits.
static uint64_t execute(const Instruction *program)
{
    static uint8_t memory[MEMORY_SIZE];
    uint64_t registers[REGISTERS] = {[ONE] = 1}, stack[STACK_SIZE] = {0}, *top = stack, checksum = 0;
    for (const Instruction *next = program;;) {
        const Instruction op = *next++;
        switch ((Opcode)op.opcode) {
        case SET: registers[op.a] = op.c; break;
        case ADD: registers[op.a] = registers[op.b] + registers[op.c]; break;
        case ADD_CONSTANT: registers[op.a] = registers[op.b] + op.c; break;
        case MULTIPLY: registers[op.a] = registers[op.b] * registers[op.c]; break;
        case AND: registers[op.a] = registers[op.b] & registers[op.c]; break;
        case SHIFT_RIGHT: registers[op.a] = registers[op.b] >> op.c; break;
        case LOAD: registers[op.a] = memory[registers[op.b]]; break;
        case STORE: memory[registers[op.b]] = (uint8_t)registers[op.a]; break;
        case IF_ZERO: if (registers[op.a] == 0) next = program + op.c; break;
        case IF_LESS: if (registers[op.a] < registers[op.b]) next = program + op.c; break;
        case CALL: *top++ = next - program; next = program + op.c; break;
        case RETURN: next = program + *--top; break;
        case PUSH: *top++ = registers[op.a]; break;
        case POP: registers[op.a] = *--top; break;
        case EMIT: checksum = (checksum ^ registers[op.a]) * 0x100000001b3u; break;
        case HALT: return checksum;
        }
    }
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "collatz";
    const Instruction *program = !strcmp(name, "collatz")     ? collatz
                                 : !strcmp(name, "sieve")     ? sieve
                                 : !strcmp(name, "fibonacci") ? fibonacci
                                                              : NULL;
    if (!program) {
        fprintf(stderr, "usage: interpreter [collatz|sieve|fibonacci]\n");
        return 2;
    }
    printf("checksum %016" PRIx64 "\n", execute(program));
    return 0;
}
