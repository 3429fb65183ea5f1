// The inverse transform of a few rows of gains, by the definition. Every multiprocessor shares in
// that, so it is done sooner than a fast transform of an awkward length.
//
// Given: numbers.h, the type of a SAMPLE, whether that IS_REAL, and the block's shape: SLICES
// threads share each sum, for each of PAIRS of elements j and n - j.
#ifndef RF_FFT_NUMBERS_H
#include "numbers.h"
#define SAMPLE real
enum { IS_REAL = 1, SLICES = 32, PAIRS = 8 };
#endif

typedef SAMPLE sample;

enum {
    RUN = 16,        // Terms whose roots differ by factors that stay in registers.
    FINE = 128,      // Root m is the product of root m % FINE and the root of the rest,
    ROOTS = 3 * FINE // for lengths up to 2 FINE^2.
};

static void tabulate_roots(number roots[ROOTS], int n) {
    for (int i = rf_thread_id(1) * SLICES + rf_thread_id(0); i < ROOTS; i += SLICES * PAIRS) {
        int m = i < FINE ? i : (i - FINE) * FINE;
        if (m < n) roots[i] = ~root(m, n);
    }
    rf_barrier();
}

static number root_in(const number roots[ROOTS], unsigned m, unsigned n) {
    m %= n;
    return times(roots[m % FINE], roots[FINE + m / FINE]);
}

// Of gains times the cosines of their angles, and times the sines.
typedef struct {
    number even, odd;
} sums;

// This thread's share of the terms from `first` to `end` - 1, for element j.
static sums sum_slice(const number *gains, int first, int end, const number *roots, int j, int n) {
    number steps[RUN];
    for (int i = 0; i < RUN; i++) steps[i] = root_in(roots, j * i * SLICES, n);
    sums total = {0, 0};
    for (int k = first + rf_thread_id(0); k < end; k += RUN * SLICES) {
        sums run = {0, 0};
        for (int i = 0; i < RUN; i++) {
            number gain = i * SLICES < end - k ? gains[k + i * SLICES] : 0;
            run.even += scaled(gain, RE steps[i]);
            run.odd += scaled(gain, IM steps[i]);
        }
        number w = root_in(roots, j * k, n);
        total.even += scaled(run.even, RE w) - scaled(run.odd, IM w);
        total.odd += scaled(run.even, IM w) + scaled(run.odd, RE w);
    }
    return total;
}

// Axis 0 counts rows, in blocks.
void find_responses(int n, const number *gains, sample *responses) {
    RF_SHARED number roots[ROOTS], evens[PAIRS][SLICES], odds[PAIRS][SLICES];
    int slice = rf_thread_id(0), own = rf_thread_id(1), j = (int)rf_global_id(1);
    gains += (int64_t)rf_block_id(0) * (IS_REAL ? n / 2 + 1 : n);
    responses += (int64_t)rf_block_id(0) * n;
    tabulate_roots(roots, n);
    sums total = sum_slice(gains, IS_REAL, IS_REAL ? (n + 1) / 2 : n, roots, j, n);
    evens[own][slice] = total.even;
    odds[own][slice] = total.odd;
    rf_barrier();
    if (slice || 2 * j > n) return;
    for (int s = 1; s < SLICES; s++) total.even += evens[own][s], total.odd += odds[own][s];
    if (IS_REAL) { // Each term stood also for its opposite, which the two ends do not have.
        real highest = n % 2 ? 0 : RE gains[n / 2];
        total.even = 2 * RE total.even + RE gains[0] + (j % 2 ? -highest : highest);
        total.odd = scaled(total.odd, 2);
    }
    responses[j] = (sample)scaled(total.even + times_i(total.odd), 1 / (real)n);
    if (j && 2 * j < n)
        responses[n - j] = (sample)scaled(total.even - times_i(total.odd), 1 / (real)n);
}
