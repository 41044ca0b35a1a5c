// A 7x7 convolution. Each thread computes a block of WPTX by WPTY neighbouring pixels.
//
//   TBX, TBY       computing threads in a work-group
//   WPTX, WPTY     pixels per thread
//   LOCAL          0: read global memory; 1: copy the group's tile to local memory first;
//                  2: the same, with extra threads that load the halo
//   VECTOR         floats per access to global memory
//   UNROLL_FACTOR  1: loop over the filter's rows; 7: unroll them all
//   PADDING        unused columns in the tile, which shift its rows across the memory banks
//
// The input includes the border: it has height + 6 rows of `pitch` floats. The pitch is a multiple of 8 and at least
// width + 8, so every vector is aligned and a block that overhangs the right edge stays within its row. Other reads
// past an edge are clamped; they feed only pixels that are never stored, so no tap needs a bounds check.

#define FILTER 7
#define HALO (FILTER - 1)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

#define TILE_WIDTH (TBX * WPTX + HALO)
#define TILE_HEIGHT (TBY * WPTY + HALO)
#define TILE_PITCH (TILE_WIDTH + PADDING)
#define GROUP_WIDTH (TBX + (LOCAL == 2 ? CEIL_DIV(HALO, WPTX) : 0))
#define GROUP_HEIGHT (TBY + (LOCAL == 2 ? CEIL_DIV(HALO, WPTY) : 0))

// Pointer casts promise the alignment that wide accesses need; vload and vstore do not.
#if VECTOR == 1
#define LOAD(to, from) ((to)[0] = *(from))
#define STORE(to, from) (*(to) = (from)[0])
#elif VECTOR == 2
#define LOAD(to, from) vstore2(*(const __global float2 *)(from), 0, to)
#define STORE(to, from) (*(__global float2 *)(to) = vload2(0, from))
#else
#define LOAD(to, from) vstore4(*(const __global float4 *)(from), 0, to)
#define STORE(to, from) (*(__global float4 *)(to) = vload4(0, from))
#endif

__kernel __attribute__((reqd_work_group_size(GROUP_WIDTH, GROUP_HEIGHT, 1)))
void conv2d(const int width, const int height, const int pitch, const __global float *restrict input,
            __constant float *restrict weights, __global float *restrict output)
{
    const int thread_x = get_local_id(0), thread_y = get_local_id(1);
    const int tile_x = get_group_id(0) * (TBX * WPTX), tile_y = get_group_id(1) * (TBY * WPTY);
    const int x = tile_x + thread_x * WPTX, y = tile_y + thread_y * WPTY;
    const int last_row = height + HALO - 1;

#if LOCAL > 0
    __local float tile[TILE_HEIGHT * TILE_PITCH] __attribute__((aligned(16)));
#if LOCAL == 1
    // Consecutive threads take consecutive vectors, so the reads coalesce.
    const uint row_vectors = CEIL_DIV(TILE_WIDTH, VECTOR);
    for (uint at = thread_y * TBX + thread_x; at < TILE_HEIGHT * row_vectors; at += TBX * TBY) {
        const int row = at / row_vectors, column = at % row_vectors * VECTOR;
#else
    // With the extra threads, the threads' own blocks cover the whole tile.
    #pragma unroll
    for (int at = 0; at < WPTY * WPTX; at += VECTOR) {
        const int row = thread_y * WPTY + at / WPTX, column = thread_x * WPTX + at % WPTX;
        if (row >= TILE_HEIGHT || column >= TILE_WIDTH)
            continue;
#endif
        float loaded[VECTOR];
        LOAD(loaded, input + (size_t)min(tile_y + row, last_row) * pitch + min(tile_x + column, pitch - VECTOR));
        #pragma unroll
        for (int lane = 0; lane < VECTOR; lane++)
            if (TILE_WIDTH % VECTOR == 0 || column + lane < TILE_WIDTH)
                tile[row * TILE_PITCH + column + lane] = loaded[lane];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    if (thread_x >= TBX || thread_y >= TBY || x >= width || y >= height)
        return;

    // Each input row is read into registers once, and serves every output row whose filter covers it.
    float sums[WPTY][WPTX] = {{0.0f}};
#if UNROLL_FACTOR == FILTER
    #pragma unroll
#else
    #pragma unroll 1
#endif
    for (int row = 0; row < WPTY + HALO; row++) {
        float pixels[CEIL_DIV(WPTX + HALO, VECTOR) * VECTOR];
#if LOCAL == 0
        const __global float *source = input + (size_t)min(y + row, last_row) * pitch + x;
        #pragma unroll
        for (int column = 0; column < WPTX + HALO; column += VECTOR)
            LOAD(pixels + column, source + column);
#else
        #pragma unroll
        for (int column = 0; column < WPTX + HALO; column++)
            pixels[column] = tile[(thread_y * WPTY + row) * TILE_PITCH + thread_x * WPTX + column];
#endif
        #pragma unroll
        for (int block_y = 0; block_y < WPTY; block_y++) {
            const int filter_y = row - block_y;
            if (filter_y < 0 || filter_y >= FILTER)
                continue;
            #pragma unroll
            for (int filter_x = 0; filter_x < FILTER; filter_x++) {
                const float weight = weights[filter_y * FILTER + filter_x];
                #pragma unroll
                for (int block_x = 0; block_x < WPTX; block_x++)
                    sums[block_y][block_x] += weight * pixels[block_x + filter_x];
            }
        }
    }

    // The output has no padding, so its rows are aligned only when VECTOR divides the width.
    __global float *block = output + (size_t)y * width + x;
    if (width % VECTOR == 0) {
        #pragma unroll
        for (int at = 0; at < WPTY * WPTX; at += VECTOR) {
            const int block_y = at / WPTX, block_x = at % WPTX;
            if (y + block_y < height && x + block_x < width)
                STORE(block + block_y * width + block_x, sums[block_y] + block_x);
        }
    } else {
        #pragma unroll
        for (int at = 0; at < WPTY * WPTX; at++) {
            const int block_y = at / WPTX, block_x = at % WPTX;
            if (y + block_y < height && x + block_x < width)
                block[block_y * width + block_x] = sums[block_y][block_x];
        }
    }
}
