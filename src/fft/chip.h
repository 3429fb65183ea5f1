// How the kernels that use kernels/chip.h lay rows over a block.
#ifndef RF_FFT_CHIP_H
#define RF_FFT_CHIP_H

#include "fft/kernels.h"
#include "fft/method.h"

typedef struct {
    rf_dtype type; // Of what is filtered. Real numbers are PACKED, two to a point.
    int points;    // In a row: a power of two.
    int held;      // By a thread.
    int rows;      // In a block.
    bool across;   // Neighbouring threads are on different rows.
    bool in_place; // The kernel reads y, and not x.
} rf_chip_layout;

// For rows of that many points. It does not fit if they are far too few or too many.
rf_chip_layout rf_chip_layout_for(rf_dtype type, int64_t points);
bool rf_chip_fits(const rf_chip_layout *layout, const rf_device *device);

static inline int rf_chip_threads(const rf_chip_layout *l) { return l->points / l->held; }
rf_grid rf_chip_grid(const rf_chip_layout *layout, int64_t rows);
void *rf_chip_unit(const rf_chip_layout *layout, rf_fft_file file, const char *definitions);

// The kernels' `nested`.
rf_array rf_nested_roots(const rf_filtering *f, int64_t count);

#endif
