// Complex numbers, roots of unity, and short transforms in a thread's registers.
//
// Given: the type of a REAL number, and that of an ANGLE.
#ifndef RF_FFT_NUMBERS_H
#define RF_FFT_NUMBERS_H

#include <rafter/kernel.h>
#include <stdint.h>
#include <tgmath.h>

#ifndef REAL
#define REAL double
#endif
#ifndef ANGLE
#define ANGLE double
#endif

typedef REAL real;
typedef REAL _Complex number;

#define RE __real__
#define IM __imag__

number pair(real re, real im) {
    number z = re;
    IM z = im;
    return z;
}

static number times(number a, number b) {
    return pair(RE a * RE b - IM a * IM b, RE a * IM b + IM a * RE b);
}

static number times_i(number z) { return pair(-IM z, RE z); }
static number scaled(number z, real factor) { return pair(RE z * factor, IM z * factor); }

static number plus_product(number sum, number a, number b) {
    return pair(fma(RE a, RE b, fma(-IM a, IM b, RE sum)),
                fma(RE a, IM b, fma(IM a, RE b, IM sum)));
}

// Most filters have one row of gains, and are spared a long division.
static int64_t gain_row_of(int64_t row, int64_t gain_rows) {
    return gain_rows > 1 ? row % gain_rows : 0;
}

// ---- Roots

// exp(-2 pi i k / n), for k from 0 to n. The angle is first reduced exactly, to within pi / 4.
number root(int64_t k, int64_t n) {
    int64_t quarter = (8 * k + n) / (2 * n);
    ANGLE angle = (ANGLE)1.57079632679489661923 * ((ANGLE)(4 * k - quarter * n) / (ANGLE)n);
    number z = pair((real)cos(angle), (real)-sin(angle));
    if (quarter & 1) z = -times_i(z);
    return quarter & 2 ? -z : z;
}

// For each power of two h, elements h to 2h - 1 are the first half of the roots of order 2h.
number nested_root(int64_t index) {
    int64_t h = (int64_t)1 << (63 - __builtin_clzll(index | 1));
    return root(index & (h - 1), 2 * h);
}

// z root(k, n), for constants: k is below n / 2.
static number turned(number z, int k, int n) {
    int rest = 4 * k < n ? k : k - n / 4;
    if (rest) z = times(z, root(rest, n));
    return rest == k ? z : -times_i(z);
}

// ---- Transforms of a power of two, in Stockham's form, which needs no reordering

enum { MOST_RADIX = 64 };

// Makes transforms of twice the length from those of `span` points, if there are several. The data
// are v[0], v[step], ..., of which there are `radix`. Each twiddle is multiplied by `shift`, if the
// transform `is_shifted`. A butterfly with its twiddle takes six multiply-adds.
static void join_pairs(number *v, int step, int radix, int span, bool is_shifted, number shift) {
    number joined[MOST_RADIX], twiddles[MOST_RADIX / 2];
    if (span >= radix) return;
    for (int k = 0; k < span; k++)
        twiddles[k] = is_shifted ? turned(shift, k, 2 * span) : root(k, 2 * span);
    for (int j = 0; j < radix / 2; j++) {
        int k = j % span;
        number a = v[j * step], b = v[(j + radix / 2) * step];
        if (is_shifted || 2 * k % span) {
            number sum = joined[2 * j - k] = plus_product(a, b, twiddles[k]);
            joined[2 * j - k + span] =
                pair(fma(RE a, (real)2, -RE sum), fma(IM a, (real)2, -IM sum));
        } else {
            if (k) b = -times_i(b);
            joined[2 * j - k] = a + b;
            joined[2 * j - k + span] = a - b;
        }
    }
    for (int j = 0; j < radix; j++) v[j * step] = joined[j];
}

static void transform_even(number *v, int step, int radix) {
    join_pairs(v, step, radix, 1, false, 1);
    join_pairs(v, step, radix, 2, false, 1);
    join_pairs(v, step, radix, 4, false, 1);
    join_pairs(v, step, radix, 8, false, 1);
    join_pairs(v, step, radix, 16, false, 1);
    join_pairs(v, step, radix, 32, false, 1);
}

#endif
