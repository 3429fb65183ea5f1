// The ways in which rows are filtered without storing their spectra.
#ifndef RF_FFT_METHOD_H
#define RF_FFT_METHOD_H

#include "fft/transform.h"

typedef struct {
    rf_device *device;
    rf_dtype type; // Of the rows.
    int64_t rows, n;
    int64_t gain_rows; // Row r has the gains of row r modulo this.
} rf_filtering;

typedef struct {
    bool (*suits)(const rf_filtering *f);

    // The rows, the gains and the result are matrices.
    rf_array (*run)(const rf_filtering *f, rf_array x, rf_array gains);
} rf_filter_method;

extern const rf_filter_method rf_filter_circulant, rf_filter_whole, rf_filter_padded,
    rf_filter_split, rf_filter_by_library;

// Along the last axis, for real or complex rows. The second gives rows of that type and length.
rf_array rf_spectra_of_rows(rf_array rows);
rf_array rf_rows_of_spectra(rf_array spectra, rf_dtype type, int64_t n);

// ---- For the methods

enum { RF_FILTER_SHARING = 8 }; // Rows for each row of gains, to pay for finding its response.

// Whether there is enough work to pay for kernels that only prepare.
bool rf_filtering_is_large(const rf_filtering *f);

// Whether that is so, and enough rows share each row of gains.
bool rf_filtering_shares_gains(const rf_filtering *f);

// The inverse transform of each row of gains.
rf_array rf_filter_responses(const rf_filtering *f, rf_array gains);

// A kernel's x and y, row-major. Rows that lie otherwise are copied to y, and filtered in place;
// x is then empty.
typedef struct {
    rf_array x, y;
    bool in_place;
} rf_filter_arrays;
rf_status rf_filter_arrays_for(rf_array rows, rf_dtype element, rf_filter_arrays *out);

// y, in the type and shape of the rows.
rf_array rf_filter_result(const rf_filtering *f, rf_array y);

#endif
