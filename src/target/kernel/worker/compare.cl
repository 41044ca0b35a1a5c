// Finds the first element of `found` that is not close to `expected`. `kind` is the size of an
// element in bytes, plus 10 for signed integers and 20 for floats.

#ifdef HAS_DOUBLE
#ifndef __CUDACC__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef double real;
#else
typedef float real;
#endif

// Infinity is close only to itself, and NaN to nothing.
#define CLOSE(a, b) ((a) == (b) || (isfinite(b) && fabs((a) - (b)) <= absolute + relative * fabs(b)))

#define INTEGERS(type)                                                                                  \
    {                                                                                                   \
        const type a = ((const __global type *)found)[i], b = ((const __global type *)expected)[i];     \
        const ulong gap = a > b ? (ulong)a - (ulong)b : (ulong)b - (ulong)a;                            \
        close = gap == 0 || (real)gap <= absolute + relative * fabs((real)b);                           \
        break;                                                                                          \
    }

#define FLOATS(type, widen)                                                                             \
    {                                                                                                   \
        const real a = widen(((const __global type *)found)[i]);                                        \
        const real b = widen(((const __global type *)expected)[i]);                                     \
        close = CLOSE(a, b);                                                                            \
        break;                                                                                          \
    }

// By its bits, because not every device has the type.
static float from_half(ushort bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31 ? as_float(0x7f800000 | fraction)
                                      : ldexp((float)(exponent ? fraction + 1024 : 2 * fraction), exponent - 25);
    return bits >> 15 ? -size : size;
}

__kernel void compare(const __global uchar *found, const __global uchar *expected, const uint length,
                      const int kind, const real absolute, const real relative, __global uint *first)
{
    const size_t i = get_global_id(0);
    if (i >= length)
        return;
    bool close = false;
    switch (kind) {
    case 1: INTEGERS(uchar)
    case 2: INTEGERS(ushort)
    case 4: INTEGERS(uint)
    case 8: INTEGERS(ulong)
    case 11: INTEGERS(signed char)
    case 12: INTEGERS(short)
    case 14: INTEGERS(int)
    case 18: INTEGERS(long)
    case 22: FLOATS(ushort, from_half)
    case 24: FLOATS(float, )
#ifdef HAS_DOUBLE
    case 28: FLOATS(double, )
#endif
    }
    if (!close && i < *first)
        atomic_min(first, (uint)i);
}
