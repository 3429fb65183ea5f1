// Filters short rows, each in one thread's registers: kernels/circulant.c.
#include "fft/kernels.h"
#include "fft/method.h"

enum { LONGEST = 32, MOST_ROW_BYTES = 256, MOST_ROWS = 128 };

static int64_t size_of(const rf_filtering *f) { return (int64_t)rf_dtype_size(f->type); }

// In a block, or 0 if not even one fits.
static int rows_for(const rf_filtering *f) {
    const rf_target *target = &f->device->target;
    int rows = MOST_ROWS;
    while (rows > target->block_threads || rows * (f->n | 1) * size_of(f) > target->shared_bytes)
        rows /= 2;
    return rows;
}

static bool suits(const rf_filtering *f) {
    return f->n <= LONGEST && f->n * size_of(f) <= MOST_ROW_BYTES && rf_filtering_shares_gains(f) &&
           rows_for(f) > 1;
}

static rf_array run(const rf_filtering *f, rf_array x, rf_array gains) {
    rf_filter_arrays a;
    RF_TRY_ARRAY(rf_filter_arrays_for(x, f->type, &a));
    int n = (int)f->n, rows = rows_for(f);
    void *unit = rf_fft_unit(RF_FFT_CIRCULANT_C, f->type,
                             "enum { IS_REAL = %d, LENGTH = %d, ROWS = %d, IN_PLACE = %d };\n",
                             !rf_is_complex(f->type), n, rows, a.in_place);
    rf_array responses = rf_filter_responses(f, gains);
    RF_TRY_ARRAY(RF_FOURIER_LAUNCH(unit, filter_short,
                                   RF_GRID(.threads = {f->rows}, .block = {rows}), f->rows,
                                   f->gain_rows, responses, a.x, a.y));
    return rf_filter_result(f, a.y);
}

const rf_filter_method rf_filter_circulant = {suits, run};
