// Filters rows of any length n, as a convolution with the response at each lag between -n and n.
//
// That is a product of polynomials, and is taken modulo z^POINTS + i, by a transform of weighted
// points. What wraps round is multiplied by -i, so it stays apart from real numbers: they need no
// more points than the row has, and no unpacking. Complex rows need twice as many.
//
// Given: chip.h, and whether n EXCEEDS the REACH, which it may by up to THREADS.
#ifndef RF_FFT_CHIP_H
#include "chip.h"
#define SAMPLE real
enum { EXCEEDS = 1 };
#endif

typedef SAMPLE sample;

// The lags from -REACH to REACH - 1 are told apart.
enum { REACH = PACKED ? POINTS : POINTS / 2 };

static sample at_lag(const sample *response, int n, int lag) {
    return lag < n && lag > -n ? response[lag < 0 ? lag + n : lag] : 0;
}

// Point j is weighted by root j of order 4 POINTS.
static number weight_of(int i, const number *nested) {
    return turned(nested[2 * POINTS + thread_in_row()], i, 4 * HELD);
}

// A row of gains for each response, with the inverse's division.
void pad_gains(int64_t rows, int n, const number *nested, const sample *responses, number *gains) {
    RF_SHARED number shared[ROOM];
    number v[HELD];
    int64_t wanted = rf_global_id(1), row = wanted < rows ? wanted : rows - 1;
    const sample *response = responses + row * n;
    for (int i = 0; i < HELD; i++) {
        int j = thread_in_row() + i * THREADS;
        number ahead = PACKED || i < HELD / 2 ? at_lag(response, n, j) : 0;
        number behind = PACKED || i >= HELD / 2 ? at_lag(response, n, j - POINTS) : 0;
        v[i] = times(ahead + times_i(behind), weight_of(i, nested));
    }
    transform_on_chip(v, shared, nested);
    if (wanted >= rows) return;
    for (int i = 0; i < HELD; i++)
        gains[row * POINTS + thread_in_row() + i * THREADS] = scaled(v[i], (real)1 / POINTS);
}

// What element k lacks, because elements `first` to `end` - 1 are too far away, and are multiplied
// by the response at a lag 2 REACH nearer.
static sample shortfall(const sample *x, const sample *response, int n, int k, int first, int end) {
    sample sum = 0;
    for (int j = first; j < end; j++) {
        int lag = k - j;
        sample wrong = at_lag(response, n, lag < 0 ? lag + 2 * REACH : lag - 2 * REACH);
        sample right = response[lag < 0 ? lag + n : lag];
        sum += x[j] * (right + (sample)(PACKED ? wrong : times_i(lag < 0 ? wrong : -wrong)));
    }
    return sum;
}

// Whether a thread's point i is within both the row and the reach. A row fills over half of that.
static bool is_in_row(int i, int n) {
    if (i * THREADS >= REACH) return false;
    return EXCEEDS || i * THREADS < REACH / 2 || i * THREADS < n - thread_in_row();
}

void filter_padded(int64_t rows, int64_t gain_rows, int n, const number *nested,
                   const number *nested_again, const sample *responses, const number *gains,
                   const sample *x, sample *y) {
    if (IN_PLACE) x = y;
    RF_SHARED number shared[ROOM];
    number v[HELD];
    int64_t wanted = rf_global_id(1), row = wanted < rows ? wanted : rows - 1;
    int t = thread_in_row();
    x += row * n;
    y += row * n;
    gains += gain_row_of(row, gain_rows) * POINTS;
    for (int i = 0; i < HELD; i++) v[i] = is_in_row(i, n) ? x[t + i * THREADS] : 0;
    bool is_excess = EXCEEDS && REACH + t < n;
    sample beyond = 0, lacking_first = 0, lacking_last = 0;
    if (is_excess) {
        const sample *response = responses + gain_row_of(row, gain_rows) * n;
        beyond = x[REACH + t];
        lacking_first = shortfall(x, response, n, t, REACH + t + 1, n);
        lacking_last = shortfall(x, response, n, REACH + t, 0, t + 1);
    }
    if (EXCEEDS && !PACKED) v[HELD / 2] = beyond;
    if (EXCEEDS && PACKED) IM v[0] = -RE beyond;
    for (int i = 0; i < HELD; i++) {
        number w = weight_of(i, nested);
        v[i] = PACKED && !(EXCEEDS && i == 0) ? scaled(w, RE v[i]) : times(v[i], w);
    }

    transform_on_chip(v, shared, nested);
    for (int i = 0; i < HELD; i++) v[i] = ~times(v[i], gains[t + i * THREADS]);
    transform_on_chip(v, shared, nested_again);

    if (wanted >= rows) return;
    for (int i = 0; i < HELD; i++) v[i] = ~times(v[i], weight_of(i, nested_again));
    if (is_excess) y[REACH + t] = (sample)(PACKED ? -IM v[0] : v[HELD / 2]) + lacking_last;
    if (EXCEEDS) v[0] += lacking_first;
    for (int i = 0; i < HELD; i++)
        if (is_in_row(i, n)) y[t + i * THREADS] = (sample)v[i];
}
