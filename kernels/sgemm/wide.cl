// C = A B as in sgemm.cl, with the choices that a fast kernel needs.
//
//   LWS_X, LWS_Y   threads along the columns and the rows of a work-group's tile of C
//   ROWS, COLUMNS  the sums that each thread keeps in registers
//   VECTOR         floats per access to memory; it must divide y and z
//   SPLIT_K        slices of LWS_X by LWS_Y threads that share the tile, and each sum a part of its terms
//   DEPTH          terms that a slice sums in one step
//   BUFFERS        2 fills one copy of the tiles of A and B while the other is read, which saves a barrier
//
// A small C has too few elements to keep a GPU busy, and splitting k makes more threads. The slices are in one
// work-group and add up their sums in local memory, so there is one launch, nothing to zero, and one order of adding.

#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNROLLED _Pragma("unroll") for

#if VECTOR == 1
typedef float floats;
#define ZERO 0.0f
#elif VECTOR == 2
typedef float2 floats;
#define ZERO {0.0f, 0.0f}
#else
typedef float4 floats;
#define ZERO {0.0f, 0.0f, 0.0f, 0.0f}
#endif
#define LANE(vector, lane) (((const float *)&(vector))[lane])

#define SLICE (LWS_X * LWS_Y)
#define THREADS (SLICE * SPLIT_K)
#define TILE_ROWS (LWS_Y * ROWS)
#define STEP (SPLIT_K * DEPTH)

// Widths and sizes from here on count vectors. The odd pitch puts A's rows in different banks.
#define WIDTH (COLUMNS / VECTOR)
#define A_WIDTH (STEP / VECTOR)
#define A_PITCH (A_WIDTH | 1)
#define B_WIDTH (LWS_X * WIDTH)
#define B_START (TILE_ROWS * A_PITCH)
#define TILES (B_START + STEP * B_WIDTH)
#define A_LOADS CEIL_DIV(TILE_ROWS * A_WIDTH, THREADS)
#define B_LOADS CEIL_DIV(STEP * B_WIDTH, THREADS)

// The slices' sums reuse the tiles' memory, as many rows of them at a time as fit.
#define LOCAL_SIZE MAX(BUFFERS * TILES, THREADS * WIDTH)
#define ROWS_AT_ONCE (LOCAL_SIZE / (THREADS * WIDTH))

// The threads copy a tile in passes, a vector each. All but the last pass are whole.
#define ROW(pass, width) (int)(((pass) * THREADS + thread) / (width))
#define COLUMN(pass, width) (int)(((pass) * THREADS + thread) % (width))
#define TAKES_PART(pass, count) (((pass) + 1) * THREADS <= (count) || (pass) * THREADS + thread < (count))

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void sgemm(const int x, const int y, const int z, const __global floats *restrict a,
           const __global floats *restrict b, __global floats *restrict c)
{
    __local floats tiles[LOCAL_SIZE];
    const floats zero = ZERO;
    // Only the thread is unsigned, which makes dividing cheap. Signed indexes let constant offsets fold into loads.
    const uint thread = get_local_id(0);
    const int thread_x = thread % LWS_X, thread_y = thread % SLICE / LWS_X, slice = thread / SLICE;
    const int a_width = y / VECTOR, c_width = z / VECTOR;
    const int top = get_group_id(1) * TILE_ROWS, left = get_group_id(0) * B_WIDTH;

    // Where this thread's part of the first tiles is. Rows and columns past an edge are clamped, and never stored.
    const __global floats *from_a[A_LOADS], *from_b[B_LOADS];
    UNROLLED (int pass = 0; pass < A_LOADS; pass++)
        from_a[pass] = a + min(top + ROW(pass, A_WIDTH), x - 1) * a_width + COLUMN(pass, A_WIDTH);
    UNROLLED (int pass = 0; pass < B_LOADS; pass++)
        from_b[pass] = b + ROW(pass, B_WIDTH) * c_width + min(left + COLUMN(pass, B_WIDTH), c_width - 1);

    // A thread's rows and columns are interleaved with its neighbours', so that their reads coalesce.
    floats sums[ROWS][WIDTH];
    UNROLLED (int at = 0; at < ROWS * WIDTH; at++)
        sums[at / WIDTH][at % WIDTH] = zero;

    // Each turn asks for one step's tiles, and hides the wait behind the sums of the step before.
    int buffer = 0;
    #pragma unroll 1
    for (int first = 0;; first += STEP) {
        floats next_a[A_LOADS], next_b[B_LOADS];
        UNROLLED (int pass = 0; pass < A_LOADS; pass++) {
            const bool is_term = COLUMN(pass, A_WIDTH) * VECTOR < y - first;
            next_a[pass] = is_term && TAKES_PART(pass, TILE_ROWS * A_WIDTH) ? *from_a[pass] : zero;
            from_a[pass] += A_WIDTH;
        }
        UNROLLED (int pass = 0; pass < B_LOADS; pass++) {
            const bool is_term = ROW(pass, B_WIDTH) < y - first;
            next_b[pass] = is_term && TAKES_PART(pass, STEP * B_WIDTH) ? *from_b[pass] : zero;
            from_b[pass] += STEP * c_width;
        }

        if (first > 0) {
            const int a_at = buffer + thread_y * A_PITCH + slice * (DEPTH / VECTOR);
            const int b_at = buffer + B_START + slice * DEPTH * B_WIDTH + thread_x;
            UNROLLED (int k = 0; k < DEPTH; k += VECTOR) {
                floats of_a[ROWS];
                UNROLLED (int i = 0; i < ROWS; i++)
                    of_a[i] = tiles[a_at + i * LWS_Y * A_PITCH + k / VECTOR];
                UNROLLED (int lane = 0; lane < VECTOR; lane++) {
                    UNROLLED (int j = 0; j < WIDTH; j++) {
                        const floats of_b = tiles[b_at + (k + lane) * B_WIDTH + j * LWS_X];
                        UNROLLED (int i = 0; i < ROWS; i++)
                            sums[i][j] += LANE(of_a[i], lane) * of_b;
                    }
                }
            }
        }
        if (first >= y)
            break;

#if BUFFERS == 2
        buffer = TILES - buffer;
#else
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        UNROLLED (int pass = 0; pass < A_LOADS; pass++)
            if (TAKES_PART(pass, TILE_ROWS * A_WIDTH))
                tiles[buffer + ROW(pass, A_WIDTH) * A_PITCH + COLUMN(pass, A_WIDTH)] = next_a[pass];
        UNROLLED (int pass = 0; pass < B_LOADS; pass++)
            if (TAKES_PART(pass, STEP * B_WIDTH))
                tiles[buffer + B_START + pass * THREADS + (int)thread] = next_b[pass];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#if SPLIT_K == 1
    UNROLLED (int at = 0; at < ROWS * WIDTH; at++) {
        const int row = top + at / WIDTH * LWS_Y + thread_y, column = left + at % WIDTH * LWS_X + thread_x;
        if (row < x && column < c_width)
            c[row * c_width + column] = sums[at / WIDTH][at % WIDTH];
    }
#else
    UNROLLED (int first = 0; first < ROWS * WIDTH; first += ROWS_AT_ONCE * WIDTH) {
        const int count = min(ROWS_AT_ONCE * WIDTH, ROWS * WIDTH - first);
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED (int at = 0; at < ROWS * WIDTH; at++)
            if (at >= first && at < first + count)
                tiles[(at - first) * THREADS + (int)thread] = sums[at / WIDTH][at % WIDTH];
        barrier(CLK_LOCAL_MEM_FENCE);

        // The slices take turns at the sums, and each thread adds up those of its own place in every slice.
        for (int at = first + slice; at < first + count; at += SPLIT_K) {
            floats total = zero;
            UNROLLED (int other = 0; other < SPLIT_K; other++)
                total += tiles[(at - first) * THREADS + other * SLICE + thread_y * LWS_X + thread_x];
            const int row = top + at / WIDTH * LWS_Y + thread_y, column = left + at % WIDTH * LWS_X + thread_x;
            if (row < x && column < c_width)
                c[row * c_width + column] = total;
        }
    }
#endif
}
