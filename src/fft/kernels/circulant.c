// Filters short rows by the definition: each is multiplied by the response's circulant matrix.
//
// Given: numbers.h, the type of a SAMPLE, whether that IS_REAL, a row's LENGTH, and the ROWS in a
// block, which has a thread for each.
#ifndef RF_FFT_NUMBERS_H
#include "numbers.h"
#define SAMPLE real
enum { IS_REAL = 1, LENGTH = 10, ROWS = 128, IN_PLACE = 0 };
#endif

typedef SAMPLE sample;

enum {
    PITCH = LENGTH | 1, // In shared memory: odd, so that threads are on different banks.
    MOST_PRODUCTS = IS_REAL ? 256 : 128, // In a turn of the loop, which is written out.
    TURNS = (LENGTH * LENGTH + MOST_PRODUCTS - 1) / MOST_PRODUCTS,
    SUMS = (LENGTH + TURNS - 1) / TURNS
};

static sample plus_term(sample sum, sample a, sample b) {
    return (sample)(IS_REAL ? fma(RE a, RE b, RE sum) : plus_product(sum, a, b));
}

// Each turn makes SUMS elements, and then moves the response round in its registers.
static void convolve(sample row[LENGTH], const sample *response) {
    sample v[LENGTH], lags[LENGTH], moved[LENGTH];
    for (int j = 0; j < LENGTH; j++) v[j] = row[j], lags[j] = response[j];
    for (int first = 0; first < LENGTH; first += SUMS) {
        for (int i = 0; i < SUMS; i++) {
            sample sum = 0;
            for (int j = 0; j < LENGTH; j++)
                sum = plus_term(sum, v[j], lags[(LENGTH + i - j) % LENGTH]);
            if (LENGTH % SUMS == 0 || first + i < LENGTH) row[first + i] = sum;
        }
        for (int j = 0; j < LENGTH; j++) moved[j] = lags[(j + SUMS) % LENGTH];
        for (int j = 0; j < LENGTH; j++) lags[j] = moved[j];
    }
}

// Where element k of the block's rows is, in shared memory.
static int place_of(unsigned k) { return (int)(k + k / LENGTH * (PITCH - LENGTH)); }

// Rows pass through shared memory, so that neighbouring threads move neighbouring elements.
void filter_short(int64_t rows, int64_t gain_rows, const sample *responses, const sample *x,
                  sample *y) {
    if (IN_PLACE) x = y;
    RF_SHARED sample shared[ROWS * PITCH];
    sample v[LENGTH];
    int t = rf_thread_id(0);
    int64_t first = rf_global_id(0) - t, gain_row = gain_row_of(first + t, gain_rows);
    int left = (int)(rows - first < ROWS ? rows - first : ROWS) * LENGTH - t;
    x += first * LENGTH + t;
    y += first * LENGTH + t;
    for (int i = 0; i < LENGTH; i++) v[i] = i * ROWS < left ? x[i * ROWS] : 0;
    for (int i = 0; i < LENGTH; i++) shared[place_of(t + i * ROWS)] = v[i];
    rf_barrier();
    convolve(shared + t * PITCH, responses + gain_row * LENGTH);
    rf_barrier();
    for (int i = 0; i < LENGTH; i++) v[i] = shared[place_of(t + i * ROWS)];
    for (int i = 0; i < LENGTH; i++)
        if (i * ROWS < left) y[i * ROWS] = v[i];
}
