// What a filter makes of an impulse: kernels/response.c.
#include "fft/kernels.h"
#include "fft/method.h"

enum {
    SLICES = 32,
    PAIRS = 8,
    SETTING_UP = 512,     // A sum costs as if it had this many more terms.
    MOST_TERMS = 80 << 20 // In all. That also keeps a row within the kernel's table of roots.
};

rf_array rf_filter_responses(const rf_filtering *f, rf_array gains) {
    bool is_real = !rf_is_complex(f->type);
    int64_t pairs = f->n / 2 + 1, terms = (is_real ? pairs : f->n) + SETTING_UP;
    if (f->gain_rows * pairs > MOST_TERMS / terms ||
        f->device->target.block_threads < SLICES * PAIRS)
        return rf_rows_of_spectra(gains, f->type, f->n);
    void *unit = rf_fft_unit(RF_FFT_RESPONSE_C, f->type,
                             "%senum { IS_REAL = %d, SLICES = %d, PAIRS = %d };\n",
                             rf_fft_angles(f->device, f->type), is_real, SLICES, PAIRS);
    rf_array responses = rf_fresh(f->device, f->type, RF_SHAPE(f->gain_rows, f->n), NULL);
    rf_grid grid = {.threads = {SLICES * f->gain_rows, pairs}, .block = {SLICES, PAIRS}};
    RF_TRY_ARRAY(RF_FOURIER_LAUNCH(unit, find_responses, &grid, f->n, gains, responses));
    return responses;
}
