// A transform, a product and the inverse transform, as one operation that stores no spectrum.
#ifndef RF_FFT_FILTER_H
#define RF_FFT_FILTER_H

#include "fft/transform.h"

// Whether rows of n elements of that type would stay on chip, just as they are.
bool rf_filter_fits(rf_device *device, rf_dtype type, int64_t n);

// The scaled inverse of `spectrum`, if that is a pending product with a pending transform of rows
// that some method suits. Otherwise no array.
rf_array rf_filter_behind(rf_array spectrum, rf_transform inverse);

#endif
