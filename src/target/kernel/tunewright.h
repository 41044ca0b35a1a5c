// Lets one kernel serve both APIs: write OpenCL C, and CUDA gets the same words from here.
// It covers work-item functions, address spaces, barriers, atomics on 32-bit integers, and loads,
// stores and arithmetic on float2 and float4. `__local` may declare a variable, not a pointer.
#ifndef TUNEWRIGHT_H
#define TUNEWRIGHT_H
#ifdef __CUDACC__

#define __kernel extern "C" __global__
#define __global
#define __private
#define __local __shared__
#define __constant const
#define restrict __restrict__
#define reqd_work_group_size(x, y, z) launch_bounds((x) * (y) * (z))
#define barrier(fences) __syncthreads()
#define mem_fence(fences) __threadfence_block()

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define TUNEWRIGHT_AXIS(vector, axis) ((axis) == 0 ? vector.x : (axis) == 1 ? vector.y : vector.z)
#define get_local_id(axis) TUNEWRIGHT_AXIS(threadIdx, axis)
#define get_group_id(axis) TUNEWRIGHT_AXIS(blockIdx, axis)
#define get_local_size(axis) TUNEWRIGHT_AXIS(blockDim, axis)
#define get_num_groups(axis) TUNEWRIGHT_AXIS(gridDim, axis)
#define get_global_size(axis) ((size_t)get_num_groups(axis) * get_local_size(axis))
#define get_global_id(axis) ((size_t)get_group_id(axis) * get_local_size(axis) + get_local_id(axis))

#define atomic_add atomicAdd
#define atomic_sub atomicSub
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_xchg atomicExch
#define atomic_cmpxchg atomicCAS
#define atomic_and atomicAnd
#define atomic_or atomicOr
#define atomic_xor atomicXor
#define atomic_inc(pointer) atomicAdd(pointer, 1)
#define atomic_dec(pointer) atomicSub(pointer, 1)

#define mad(a, b, c) ((a) * (b) + (c))
#define clamp(x, low, high) min(max(x, low), high)
#define as_float __int_as_float
#define as_int __float_as_int
#define as_uint __float_as_uint

__device__ inline float2 vload2(size_t at, const float *from) { return {from[2 * at], from[2 * at + 1]}; }
__device__ inline void vstore2(float2 v, size_t at, float *to) { to[2 * at] = v.x, to[2 * at + 1] = v.y; }
__device__ inline float4 vload4(size_t at, const float *from)
{
    return {from[4 * at], from[4 * at + 1], from[4 * at + 2], from[4 * at + 3]};
}
__device__ inline void vstore4(float4 v, size_t at, float *to)
{
    to[4 * at] = v.x, to[4 * at + 1] = v.y, to[4 * at + 2] = v.z, to[4 * at + 3] = v.w;
}

#define TUNEWRIGHT_OPERATOR(op)                                                                              \
    __device__ inline float2 operator op(float2 a, float2 b) { return {a.x op b.x, a.y op b.y}; }            \
    __device__ inline float2 operator op(float2 a, float b) { return a op float2{b, b}; }                    \
    __device__ inline float2 operator op(float a, float2 b) { return float2{a, a} op b; }                    \
    __device__ inline float4 operator op(float4 a, float4 b)                                                 \
    {                                                                                                        \
        return {a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w};                                             \
    }                                                                                                        \
    __device__ inline float4 operator op(float4 a, float b) { return a op float4{b, b, b, b}; }              \
    __device__ inline float4 operator op(float a, float4 b) { return float4{a, a, a, a} op b; }              \
    template <typename Other> __device__ inline void operator op##=(float2 &a, Other b) { a = a op b; }      \
    template <typename Other> __device__ inline void operator op##=(float4 &a, Other b) { a = a op b; }
TUNEWRIGHT_OPERATOR(+)
TUNEWRIGHT_OPERATOR(-)
TUNEWRIGHT_OPERATOR(*)
TUNEWRIGHT_OPERATOR(/)

#endif
#endif
