// Fourier transforms in passes through memory. Arrays are (outer, n, inner), and are transformed
// along n.
//
// Given: numbers.h, and for a pass its RADIX: a power of two up to 16, or an odd number.
#ifndef RF_FFT_NUMBERS_H
#include "numbers.h"
#endif
#ifndef RADIX
#define RADIX 16
#endif

// exp(-pi i k^2 / n)
number chirp(int64_t k, int64_t n) { return root((int64_t)((uint64_t)k * k % (2 * n)), 2 * n); }

// Points r and RADIX - r share a cosine and a sine. roots[k * step] is a root of order RADIX.
static void transform_odd(number v[RADIX], const number *roots, int64_t step) {
    number sums[RADIX / 2 + 1], differences[RADIX / 2 + 1], first = v[0];
    for (int r = 1; r <= RADIX / 2; r++) {
        sums[r] = v[r] + v[RADIX - r];
        differences[r] = v[r] - v[RADIX - r];
        v[0] += sums[r];
    }
    for (int k = 1; k <= RADIX / 2; k++) {
        number even = first, odd = 0;
        for (int r = 1; r <= RADIX / 2; r++) {
            number w = roots[r * k % RADIX * step];
            even += scaled(sums[r], RE w);
            odd += scaled(differences[r], IM w);
        }
        v[k] = even + times_i(odd);
        v[RADIX - k] = even - times_i(odd);
    }
}

// Splits each transform of n points into RADIX shorter ones, which become part of `inner`. With a
// sign of -1 it goes backward. Root k of order n is roots[k * step]. A thread for each of
// (inner, n / RADIX, outer).
void pass(int64_t n, int64_t inner, int64_t step, real sign, const number *roots, const number *x,
          number *y) {
    int64_t column = rf_global_id(2) * n * inner + rf_global_id(0), k = rf_global_id(1);
    number v[RADIX];
    for (int r = 0; r < RADIX; r++) {
        number z = x[column + (k + r * (n / RADIX)) * inner];
        v[r] = pair(RE z, IM z * sign);
    }
    if (RADIX % 2)
        transform_odd(v, roots, n / RADIX * step);
    else
        transform_even(v, 1, RADIX);
    for (int r = 0; r < RADIX; r++) {
        number z = r > 0 && k > 0 ? times(v[r], roots[r * k * step]) : v[r];
        y[column + (k * RADIX + r) * inner] = pair(RE z, IM z * sign);
    }
}

// Real numbers are transformed as n complex ones, with the even in one part and the odd in the
// other. This makes their spectrum from that. A thread for each of (inner, n + 1, outer).
void unpack(int64_t n, int64_t inner, const number *roots, const number *z, number *spectrum) {
    int64_t column = rf_global_id(0), k = rf_global_id(1), row = rf_global_id(2);
    number a = z[(row * n + (k < n ? k : 0)) * inner + column];
    number b = ~z[(row * n + (k > 0 ? n - k : 0)) * inner + column];
    spectrum[(row * (n + 1) + k) * inner + column] =
        scaled(a + b - times_i(times(a - b, roots[k])), (real)0.5);
}

// The other way, given elements k and n - k of the spectrum, and root k of order 2n.
number packed(number a, number opposite, number w, int64_t k) {
    if (k == 0) a = RE a, opposite = RE opposite;
    return a + ~opposite + times_i(times(a - ~opposite, ~w));
}

typedef struct {
    int64_t extent[8], mirrored[8]; // From the last axis but one, backwards.
} spectrum_shape;

// Where half a spectrum holds both k and -k, makes them conjugates. A thread for each row of
// `half`.
void make_hermitian(int rank, const spectrum_shape *shape, int64_t n, number *half) {
    int64_t row = rf_global_id(0), opposite = 0, width = n / 2 + 1;
    for (int64_t a = 0, stride = 1; a < rank; stride *= shape->extent[a++]) {
        int64_t k = row / stride % shape->extent[a];
        opposite += stride * (shape->mirrored[a] && k ? shape->extent[a] - k : k);
    }
    for (int64_t k = 0; k < width && row <= opposite; k += (n + 1) / 2) {
        number mean = scaled(half[row * width + k], (real)0.5) +
                      scaled(~half[opposite * width + k], (real)0.5);
        half[row * width + k] = mean;
        half[opposite * width + k] = ~mean;
    }
}
