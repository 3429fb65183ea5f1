// The macros of <math.h> and <complex.h>, and the compilers' built-in functions that are more than
// one operation. Unlike the other files here, this one is also read with a half type for rf_elem.
#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "host.h"

rf_elem rf_creal(rf_complex_elem z) { return __real__ z; }
rf_elem rf_cimag(rf_complex_elem z) { return __imag__ z; }
rf_complex_elem rf_conj(rf_complex_elem z) { return ~z; }

bool rf_isnan(rf_elem x) { return x != x; }
bool rf_isinf(rf_elem x) { return fabs(x) == INFINITY; }
bool rf_isfinite(rf_elem x) { return fabs(x) < INFINITY; }
bool rf_signbit(rf_elem x) { return copysign((rf_elem)1, x) < 0; }
int rf_isinf_sign(rf_elem x) { return (x == INFINITY) - (x == -INFINITY); }

bool rf_cisnan(rf_complex_elem z) { return isnan(__real__ z) | isnan(__imag__ z); }
bool rf_cisinf(rf_complex_elem z) { return isinf(__real__ z) | isinf(__imag__ z); }
bool rf_cisfinite(rf_complex_elem z) { return isfinite(__real__ z) & isfinite(__imag__ z); }

bool rf_isnormal(rf_elem x) {
    rf_elem least = _Generic(x, double : DBL_MIN, _Float16 : 0x1p-14, default : FLT_MIN);
    return isfinite(x) & (fabs(x) >= least);
}

int rf_classify(int nan, int infinite, int normal, int subnormal, int zero, rf_elem x) {
    if (!isfinite(x)) return isnan(x) ? nan : infinite;
    return x == 0 ? zero : isnormal(x) ? normal : subnormal;
}

int rf_fpclassify(rf_elem x) {
    return rf_classify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x);
}

bool rf_isgreater(rf_elem x, rf_elem y) { return x > y; }
bool rf_isgreaterequal(rf_elem x, rf_elem y) { return x >= y; }
bool rf_isless(rf_elem x, rf_elem y) { return x < y; }
bool rf_islessequal(rf_elem x, rf_elem y) { return x <= y; }
bool rf_islessgreater(rf_elem x, rf_elem y) { return (x < y) | (x > y); }
bool rf_isunordered(rf_elem x, rf_elem y) { return isnan(x) | isnan(y); }

// Through float, a step would round back to where it began.
rf_elem rf_nextafter_half(rf_elem x, rf_elem y) {
    union {
        rf_elem value;
        uint16_t bits;
    } next = {x};
    if (isunordered(x, y)) return x + y;
    if (x == y) return y;
    if (x == 0)
        next.bits = y < 0 ? 0x8001 : 1;
    else
        next.bits += (x < y) == (x > 0) ? 1 : -1;
    return next.value;
}

int rf_ffsll(long long x) { return x ? __builtin_ctzll(x) + 1 : 0; }
int rf_ffsl(long x) { return rf_ffsll(x); }
int rf_ffs(int x) { return x ? __builtin_ctz(x) + 1 : 0; }
int rf_parityll(unsigned long long x) { return __builtin_popcountll(x) & 1; }
int rf_parityl(unsigned long x) { return rf_parityll(x); }
int rf_parity(unsigned x) { return __builtin_popcount(x) & 1; }
uint16_t rf_bswap16(uint16_t x) { return x << 8 | x >> 8; }
uint32_t rf_bswap32(uint32_t x) { return (uint32_t)rf_bswap16(x) << 16 | rf_bswap16(x >> 16); }
uint64_t rf_bswap64(uint64_t x) { return (uint64_t)rf_bswap32(x) << 32 | rf_bswap32(x >> 32); }
long rf_expect(long value, long expected) { return value; }
void rf_unreachable(void) {}

// The sequence that glibc gives: 11, 10 and 10 bits from three steps of C's sample generator.
int rf_rand_r(unsigned *seed) {
    unsigned bits = 0;
    for (int i = 0; i < 3; i++) {
        *seed = *seed * 1103515245U + 12345U;
        bits = bits << 10 | (*seed >> 16 & (i ? 0x3ff : 0x7ff));
    }
    return (int)bits;
}

// POSIX fixes this generator.
double rf_erand48(unsigned short state[3]) {
    uint64_t x = state[0] | (uint64_t)state[1] << 16 | (uint64_t)state[2] << 32;
    x = (x * 0x5deece66dU + 11) & 0xffffffffffffU;
    for (int i = 0; i < 3; i++) state[i] = (unsigned short)(x >> 16 * i);
    return (double)x * 0x1p-48;
}

void *rf_memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *rf_memset(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = byte;
    return to;
}
