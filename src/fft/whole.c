// Filters rows whose length is a power of two, each in one block: kernels/whole.c.
#include "fft/chip.h"

static rf_chip_layout layout_for(const rf_filtering *f) {
    return rf_chip_layout_for(f->type, rf_is_complex(f->type) ? f->n : f->n / 2);
}

static bool suits(const rf_filtering *f) {
    if (f->n & (f->n - 1)) return false;
    rf_chip_layout layout = layout_for(f);
    return rf_chip_fits(&layout, f->device);
}

static rf_array run(const rf_filtering *f, rf_array x, rf_array gains) {
    rf_filter_arrays a;
    rf_chip_layout layout = layout_for(f);
    RF_TRY_ARRAY(rf_filter_arrays_for(x, rf_complex_of(f->type), &a));
    layout.in_place = a.in_place;
    rf_grid grid = rf_chip_grid(&layout, f->rows);
    rf_array nested = rf_nested_roots(f, layout.points + rf_chip_threads(&layout));
    RF_TRY_ARRAY(RF_FOURIER_LAUNCH(rf_chip_unit(&layout, RF_FFT_WHOLE_C, ""), filter_rows, &grid,
                                   f->rows, f->gain_rows, nested, nested, gains, a.x, a.y));
    return rf_filter_result(f, a.y);
}

const rf_filter_method rf_filter_whole = {suits, run};
