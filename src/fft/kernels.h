// Running the files of kernels/.
#ifndef RF_FFT_KERNELS_H
#define RF_FFT_KERNELS_H

#include "array/shipped.h"
#include "base/error.h"

typedef enum {
    RF_FFT_FOURIER_C,
    RF_FFT_RESPONSE_C,
    RF_FFT_CIRCULANT_C,
    RF_FFT_WHOLE_C,
    RF_FFT_PADDED_C,
    RF_FFT_SPLIT_C,
    RF_FFT_FILES
} rf_fft_file;

// A file's unit, for a real or complex type and with more definitions, as a printf format.
void *rf_fft_unit(rf_fft_file file, rf_dtype type, const char *definitions, ...) RF_PRINTF(3);

#define RF_FOURIER_PLAIN(type) rf_fft_unit(RF_FFT_FOURIER_C, type, "\n")
#define RF_FOURIER_MAP(type, expression, ...) \
    rf_map_(RF_FOURIER_PLAIN(type), #expression, #__VA_ARGS__, RF_ARGS_(__VA_ARGS__))

// The definition with which a device computes roots of unity for a type.
const char *rf_fft_angles(const rf_device *device, rf_dtype type);

// RF_FOURIER_MAP, for roots of unity on the device of the index.
#define RF_FOURIER_ROOTS(type, index, expression, ...)                                            \
    rf_map_(                                                                                      \
        rf_fft_unit(RF_FFT_FOURIER_C, type, "%s", rf_fft_angles(rf_device_holding(index), type)), \
        #expression, #__VA_ARGS__, RF_ARGS_(__VA_ARGS__))

#define RF_FOURIER_LAUNCH(unit, kernel, grid, ...) \
    rf_launch_(unit, #kernel, grid, RF_LIST_(RF_PASSED_, __VA_ARGS__, ~))

#endif
