// Filters rows of any length, each in one block, within a power of two: kernels/padded.c.
#include "fft/chip.h"

// A row may be longer than its transform reaches, since a few direct products make up for that.
enum { MOST_EXCESS = 64, FEWEST_POINTS = 32 };

static int reach_of(const rf_chip_layout *l) { return l->points / rf_part_count(l->type); }

static rf_chip_layout layout_for(const rf_filtering *f) {
    for (int64_t points = FEWEST_POINTS;; points *= 2) {
        rf_chip_layout l = rf_chip_layout_for(f->type, points);
        int64_t excess = f->n - reach_of(&l);
        if (!l.points || (excess <= MOST_EXCESS && excess <= rf_chip_threads(&l))) return l;
    }
}

static bool suits(const rf_filtering *f) {
    rf_chip_layout layout = layout_for(f);
    return rf_filtering_shares_gains(f) && rf_chip_fits(&layout, f->device) &&
           2 * f->n > reach_of(&layout);
}

static rf_array run(const rf_filtering *f, rf_array x, rf_array gains) {
    rf_filter_arrays a;
    RF_TRY_ARRAY(rf_filter_arrays_for(x, f->type, &a));
    rf_chip_layout layout = layout_for(f);
    layout.in_place = a.in_place;
    void *unit = rf_chip_unit(&layout, RF_FFT_PADDED_C,
                              f->n > reach_of(&layout) ? "enum { EXCEEDS = 1 };\n"
                                                       : "enum { EXCEEDS = 0 };\n");

    rf_array nested = rf_nested_roots(f, 2 * layout.points + rf_chip_threads(&layout));
    rf_array responses = rf_filter_responses(f, gains);
    rf_array padded =
        rf_fresh(f->device, rf_complex_of(f->type), RF_SHAPE(f->gain_rows, layout.points), NULL);
    rf_grid grid = rf_chip_grid(&layout, f->gain_rows);
    RF_TRY_ARRAY(
        RF_FOURIER_LAUNCH(unit, pad_gains, &grid, f->gain_rows, f->n, nested, responses, padded));

    grid = rf_chip_grid(&layout, f->rows);
    RF_TRY_ARRAY(RF_FOURIER_LAUNCH(unit, filter_padded, &grid, f->rows, f->gain_rows, f->n, nested,
                                   nested, responses, padded, a.x, a.y));
    return rf_filter_result(f, a.y);
}

const rf_filter_method rf_filter_padded = {suits, run};
