// Stands in for the C library's headers, which NVRTC lacks. Their functions are built in, so this
// has only the types, the limits, and the names in `std`.
#ifndef TUNEWRIGHT_STANDARD_H
#define TUNEWRIGHT_STANDARD_H

// As CUDA's own headers have them, so that a kernel can include those too.
#define TUNEWRIGHT_INTEGERS(bits, type)   \
    typedef signed type int##bits##_t;    \
    typedef unsigned type uint##bits##_t; \
    namespace std {                       \
    using ::int##bits##_t;                \
    using ::uint##bits##_t;               \
    }
TUNEWRIGHT_INTEGERS(8, char)
TUNEWRIGHT_INTEGERS(16, short)
TUNEWRIGHT_INTEGERS(32, int)
TUNEWRIGHT_INTEGERS(64, long long)
typedef unsigned long long uintptr_t;
namespace std {
using ::ptrdiff_t; using ::size_t; using ::uintptr_t;
using ::abs; using ::fabs; using ::fmin; using ::fmax; using ::floor; using ::ceil; using ::fma;
using ::sqrt; using ::pow; using ::exp; using ::log; using ::sin; using ::cos; using ::tanh;
}

#define CHAR_BIT 8
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX 0x7fffffffffffffffll
#define UINT64_MAX 0xffffffffffffffffull
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_PI 3.14159265358979323846

#endif
