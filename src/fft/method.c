#include "fft/method.h"

enum { FILLING = 4096 }; // Elements for each multiprocessor.

rf_array rf_spectra_of_rows(rf_array rows) {
    return (rf_is_complex(rf_dtype_of(rows)) ? rf_fft : rf_rfft)(rows, -1);
}

rf_array rf_rows_of_spectra(rf_array spectra, rf_dtype type, int64_t n) {
    return rf_is_complex(type) ? rf_ifft(spectra, -1) : rf_irfft(spectra, -1, n);
}

bool rf_filtering_is_large(const rf_filtering *f) {
    return f->rows * f->n >= (int64_t)FILLING * f->device->target.units;
}

bool rf_filtering_shares_gains(const rf_filtering *f) {
    return rf_filtering_is_large(f) && f->rows >= RF_FILTER_SHARING * f->gain_rows;
}

rf_status rf_filter_arrays_for(rf_array rows, rf_dtype element, rf_filter_arrays *out) {
    rf_strided lying;
    RF_TRY(rf_strides_of(rows, &lying));
    rf_device *device = rf_device_holding(rows);
    rf_shape all =
        RF_SHAPE(rf_size(rows) * rf_part_count(rf_dtype_of(rows)) / rf_part_count(element));
    out->in_place =
        lying.stride[1] != 1 || (rf_dim(rows, 0) > 1 && lying.stride[0] != rf_dim(rows, 1));
    if (out->in_place) {
        rf_array copy = RF_MAP(rows, rows);
        out->x = rf_fresh(device, element, RF_SHAPE(0), NULL);
        out->y = rf_reinterpreted(copy, element, all);
        rf_free(copy); // Or writing y would copy it again.
    } else {
        out->x = rf_reinterpreted(rows, element, all);
        out->y = rf_fresh(device, element, all, NULL);
    }
    RF_TRY(rf_status_of(out->x));
    return rf_status_of(out->y);
}

rf_array rf_filter_result(const rf_filtering *f, rf_array y) {
    return rf_reinterpreted(y, f->type, RF_SHAPE(f->rows, f->n));
}
