// Transforms of rows that stay on chip. Thread t of a row holds its points t, t + THREADS, ...
//
// Given: numbers.h, and an rf_chip_layout's members, in capitals.
#ifndef RF_FFT_CHIP_H
#define RF_FFT_CHIP_H

#ifndef RF_FFT_NUMBERS_H
#include "numbers.h"
enum { POINTS = 256, HELD = 16, ROWS = 8, ACROSS = 0, PACKED = 1, IN_PLACE = 0 };
#endif

enum { THREADS = POINTS / HELD, ROOM = ROWS * (POINTS + THREADS) };

static int thread_in_row(void) { return rf_thread_id(ACROSS); }
static int row_in_block(void) { return rf_thread_id(!ACROSS); }

// A row's part of the block's ROOM in shared memory, and how far into that a point lies.
static number *part_for(number *shared, int row) {
    return shared + row * (ACROSS ? 1 : POINTS + THREADS);
}
static int place_of(int point) { return point * (ACROSS ? ROWS : 1); }

// The same with a gap after every HELD, which keeps threads on different banks.
static int spaced(int point) { return place_of(point + (int)((unsigned)point / HELD)); }

static void join_shifted(number *v, int step, int radix, int span, int before, int k,
                         const number *nested) {
    if (span < radix) join_pairs(v, step, radix, span, true, nested[span * before + k]);
}

// v[0], v[step], ... are element k of `radix` transforms of `span` points. Joins those into one.
static void join(number *v, int step, int radix, int span, int k, const number *nested) {
    join_shifted(v, step, radix, 1, span, k, nested);
    join_shifted(v, step, radix, 2, span, k, nested);
    join_shifted(v, step, radix, 4, span, k, nested);
    join_shifted(v, step, radix, 8, span, k, nested);
    join_shifted(v, step, radix, 16, span, k, nested);
    join_shifted(v, step, radix, 32, span, k, nested);
}

// The pass that follows those of `span` points, if there is one.
static void pass_on_chip(number v[HELD], int span, number *own, const number *nested) {
    if (span >= POINTS) return;
    int t = thread_in_row(), before = span / HELD, k = t & (before - 1);
    rf_barrier();
    for (int i = 0; i < HELD; i++) own[spaced((t - k) * HELD + k) + spaced(i * before)] = v[i];
    rf_barrier();
    for (int i = 0; i < HELD; i++) v[i] = own[spaced(t) + spaced(i * THREADS)];
    int radix = POINTS / span < HELD ? POINTS / span : HELD, groups = HELD / radix;
    for (int g = 0; g < groups; g++)
        join(v + g, groups, radix, span, (t + g * THREADS) & (span - 1), nested);
}

// A kernel that transforms twice takes the roots twice, or the compiler would keep the twiddles
// throughout, in registers that other blocks need.
static void transform_on_chip(number v[HELD], number *shared, const number *nested) {
    number *own = part_for(shared, row_in_block());
    transform_even(v, 1, HELD);
    pass_on_chip(v, HELD, own, nested);
    pass_on_chip(v, HELD * HELD, own, nested);
    pass_on_chip(v, HELD * HELD * HELD, own, nested);
}

// Lets other threads read the row's points, at place_of each. Point 0 is also point POINTS.
static void show_points(const number v[HELD], number *shared) {
    number *own = part_for(shared, row_in_block());
    int t = thread_in_row();
    rf_barrier();
    for (int i = 0; i < HELD; i++) own[place_of(t + i * THREADS)] = v[i];
    if (t == 0) own[place_of(POINTS)] = v[0];
    rf_barrier();
}

// Real numbers are transformed in pairs, as n complex ones. Given elements k and n - k of that
// transform and of the gains, and root k of order 2n, this is twice element k for the filtered row.
static number amplified(number z, number opposite, number gain, number opposite_gain, number w) {
    number crossed = scaled(z, IM w) + times_i(scaled(~opposite, RE w));
    return plus_product(times(gain + ~opposite_gain, z), gain - ~opposite_gain, crossed);
}

#endif
