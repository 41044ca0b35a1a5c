// C = A B in single precision. A is x by y, B is y by z, and all three are stored by rows.
//
//   LWS_X, LWS_Y  threads in a work-group, along C's columns and along its rows
//   GEMM_TYPE     0: a thread per element, straight from global memory
//                 1: a thread per element, from tiles that the group copies to local memory
//                 2: a thread per 4 by 4 block, which it keeps in registers

#define DEPTH 32
#define BLOCK 4

__kernel __attribute__((reqd_work_group_size(LWS_X, LWS_Y, 1)))
void sgemm(const int x, const int y, const int z, const __global float *restrict a,
           const __global float *restrict b, __global float *restrict c)
{
#if GEMM_TYPE == 0
    const int column = get_global_id(0), row = get_global_id(1);
    if (row >= x || column >= z)
        return;

    float sum = 0.0f;
    #pragma unroll 8
    for (int k = 0; k < y; k++)
        sum += a[row * y + k] * b[k * z + column];
    c[row * z + column] = sum;

#elif GEMM_TYPE == 1
    // The odd pitch puts A's rows in different banks.
    __local float a_tile[LWS_Y][DEPTH + 1], b_tile[DEPTH][LWS_X];
    const int thread_x = get_local_id(0), thread_y = get_local_id(1);
    const int column = get_global_id(0), row = get_global_id(1);

    float sum = 0.0f;
    for (int first = 0; first < y; first += DEPTH) {
        for (int k = thread_x; k < DEPTH; k += LWS_X)
            a_tile[thread_y][k] = row < x && first + k < y ? a[row * y + first + k] : 0.0f;
        for (int k = thread_y; k < DEPTH; k += LWS_Y)
            b_tile[k][thread_x] = column < z && first + k < y ? b[(first + k) * z + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < DEPTH; k++)
            sum += a_tile[thread_y][k] * b_tile[k][thread_x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < x && column < z)
        c[row * z + column] = sum;

#else
    // A thread's columns lie LWS_X apart, so that neighbouring threads read neighbouring elements.
    // Reads past an edge are clamped; they feed only sums that are never stored.
    const int column = get_group_id(0) * (LWS_X * BLOCK) + get_local_id(0), row = get_global_id(1) * BLOCK;

    float sums[BLOCK][BLOCK] = {{0.0f}};
    #pragma unroll 4
    for (int k = 0; k < y; k++) {
        #pragma unroll
        for (int i = 0; i < BLOCK; i++) {
            #pragma unroll
            for (int j = 0; j < BLOCK; j++)
                sums[i][j] += a[min(row + i, x - 1) * y + k] * b[k * z + min(column + j * LWS_X, z - 1)];
        }
    }
    #pragma unroll
    for (int i = 0; i < BLOCK; i++) {
        #pragma unroll
        for (int j = 0; j < BLOCK; j++)
            if (row + i < x && column + j * LWS_X < z)
                c[(row + i) * z + column + j * LWS_X] = sums[i][j];
    }
#endif
}
