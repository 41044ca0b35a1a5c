// Lua seeds its string hashes from the clock and from addresses, which would vary the work from run to run.
#define luai_makeseed(state) 1u
