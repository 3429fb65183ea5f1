// Filters rows whose length is a power of two.
//
// Given: chip.h.
#ifndef RF_FFT_CHIP_H
#include "chip.h"
#endif

static void amplify_packed(number v[HELD], number *shared, const number *nested,
                           const number *gains) {
    int t = thread_in_row();
    const number *own = part_for(shared, row_in_block());
    number w = nested[POINTS + t];
    show_points(v, shared);
    for (int i = 0; i < HELD; i++) {
        int k = t + i * THREADS;
        number low = gains[k], high = gains[POINTS - k];
        if (i == 0 && t == 0) low = RE low, high = RE high;
        v[i] = amplified(v[i], own[place_of(POINTS - k)], low, high, turned(w, i, 2 * HELD));
    }
}

// The inverse is the conjugate of the transform of the conjugate.
static void filter_on_chip(number v[HELD], const number *nested, const number *nested_again,
                           const number *gains) {
    RF_SHARED number shared[ROOM];
    int t = thread_in_row();
    transform_on_chip(v, shared, nested);
    if (PACKED) amplify_packed(v, shared, nested, gains);
    for (int i = 0; i < HELD; i++) v[i] = ~(PACKED ? v[i] : times(v[i], gains[t + i * THREADS]));
    transform_on_chip(v, shared, nested_again);
    for (int i = 0; i < HELD; i++) v[i] = scaled(~v[i], (real)1 / (POINTS << PACKED));
}

void filter_rows(int64_t rows, int64_t gain_rows, const number *nested, const number *nested_again,
                 const number *gains, const number *x, number *y) {
    if (IN_PLACE) x = y;
    number v[HELD];
    int64_t wanted = rf_global_id(1), row = wanted < rows ? wanted : rows - 1;
    int64_t first = row * POINTS + thread_in_row();
    for (int i = 0; i < HELD; i++) v[i] = x[first + i * THREADS];
    filter_on_chip(v, nested, nested_again,
                   gains + gain_row_of(row, gain_rows) * (POINTS + PACKED));
    if (wanted >= rows) return;
    for (int i = 0; i < HELD; i++) y[first + i * THREADS] = v[i];
}
