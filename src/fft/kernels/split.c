// Filters long rows in three passes. Each is folded into a matrix of `height` lines, whose columns
// are transformed. Line k then holds all that frequencies k, k + height, ... need, so it is
// filtered on chip. Last, the columns are transformed back.
//
// Given: chip.h.
#ifndef RF_FFT_CHIP_H
#include "chip.h"
#endif

// The block's rows are neighbouring columns of a matrix of POINTS lines. The parts of the result
// are multiplied by those factors. The third axis counts matrices.
void transform_columns(int width, real re_factor, real im_factor, const number *nested,
                       const number *x, number *y) {
    if (IN_PLACE) x = y;
    RF_SHARED number shared[ROOM];
    number v[HELD];
    int64_t first = (rf_global_id(2) * POINTS + thread_in_row()) * width + rf_global_id(0);
    for (int i = 0; i < HELD; i++) v[i] = x[first + i * THREADS * width];
    transform_on_chip(v, shared, nested);
    for (int i = 0; i < HELD; i++)
        y[first + i * THREADS * width] = pair(RE v[i] * re_factor, IM v[i] * im_factor);
}

// Point j of a line is twisted by root line * j of the whole row's order. A line's twists are a
// factor of that for each thread, one for each of a thread's points, and the root for `amplified`.
enum { TWISTS = THREADS + HELD + 1 };

number twist(int64_t index, int64_t height) {
    int64_t line = index / TWISTS, k = index % TWISTS;
    int64_t halves = k < THREADS ? 2 * k : k < THREADS + HELD ? 2 * (k - THREADS) * THREADS : 1;
    return root(line * halves, 2 * height * POINTS);
}

static void apply_twists(number v[HELD], const number *twists) {
    number own = twists[thread_in_row()];
    for (int i = 0; i < HELD; i++) v[i] = times(v[i], i ? times(own, twists[THREADS + i]) : own);
}

// A block has two lines, which hold each other's opposite frequencies; but the first and the middle
// one, which share block 0, hold their own.
static void amplify_packed(number v[HELD], number *shared, int height, int line, number w,
                           const number *gains, number highest_gain) {
    int t = thread_in_row(), last = line ? POINTS - 1 : POINTS;
    int opposite_line = (height - line) & (height - 1);
    const number *opposite = part_for(shared, row_in_block() ^ (opposite_line != line));
    const number *low_gains = gains + line * POINTS, *high_gains = gains + opposite_line * POINTS;
    show_points(v, shared);
    for (int i = 0; i < HELD; i++) {
        int k = t + i * THREADS;
        number low = low_gains[k], high = high_gains[last - k];
        if (i == 0 && last - k == POINTS) low = RE low, high = RE highest_gain;
        v[i] = amplified(v[i], opposite[last - k], low, high, turned(w, i, 2 * HELD));
    }
}

// Leaves the conjugates, so that a forward transform of the columns finishes the inverse. The gains
// come as they were given, and folded into lines. Axis 0 counts matrices, so that blocks which need
// the same gains run together.
void filter_lines(int height, int64_t gain_rows, const number *nested, const number *nested_again,
                  const number *twists, const number *twists_again, const number *given,
                  const number *gains, number *y) {
    RF_SHARED number shared[ROOM];
    number v[HELD];
    int t = thread_in_row(), line = (int)rf_global_id(1);
    if (PACKED) line = !row_in_block() ? line / 2 : line > 1 ? height - line / 2 : height / 2;
    int64_t row = rf_block_id(0), points = (int64_t)height * POINTS;
    y += row * points + line * POINTS + t;
    gains += gain_row_of(row, gain_rows) * points;
    for (int i = 0; i < HELD; i++) v[i] = y[i * THREADS];
    apply_twists(v, twists + line * TWISTS);
    transform_on_chip(v, shared, nested);
    if (PACKED)
        amplify_packed(v, shared, height, line,
                       times(nested[POINTS + t], twists[line * TWISTS + THREADS + HELD]), gains,
                       given[gain_row_of(row, gain_rows) * (points + 1) + points]);
    for (int i = 0; i < HELD; i++)
        v[i] = ~(PACKED ? v[i] : times(v[i], gains[line * POINTS + t + i * THREADS]));
    transform_on_chip(v, shared, nested_again);
    apply_twists(v, twists_again + line * TWISTS);
    for (int i = 0; i < HELD; i++) y[i * THREADS] = v[i];
}
