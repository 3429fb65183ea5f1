#include "fft/kernels.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

extern const char rf_source_fft_numbers[], rf_source_fft_chip[], rf_source_fft_fourier[],
    rf_source_fft_response[], rf_source_fft_circulant[], rf_source_fft_whole[],
    rf_source_fft_padded[], rf_source_fft_split[];

// A file after its headers. They are joined once, since a unit is found by its source's address.
static const char *source_of(rf_fft_file file) {
    static const char *const parts[][2] = {
        [RF_FFT_FOURIER_C] = {"", rf_source_fft_fourier},
        [RF_FFT_RESPONSE_C] = {"", rf_source_fft_response},
        [RF_FFT_CIRCULANT_C] = {"", rf_source_fft_circulant},
        [RF_FFT_WHOLE_C] = {rf_source_fft_chip, rf_source_fft_whole},
        [RF_FFT_PADDED_C] = {rf_source_fft_chip, rf_source_fft_padded},
        [RF_FFT_SPLIT_C] = {rf_source_fft_chip, rf_source_fft_split}};
    static char joined[RF_FFT_FILES][1 << 14];
    if (*joined[file]) return joined[file];
    int length = snprintf(joined[file], sizeof *joined, "%s%s%s", rf_source_fft_numbers,
                          parts[file][0], parts[file][1]);
    assert(length < (int)sizeof *joined);
    (void)length;
    return joined[file];
}

void *rf_fft_unit(rf_fft_file file, rf_dtype type, const char *definitions, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, definitions);
    (void)vsnprintf(text, sizeof text, definitions, arguments);
    va_end(arguments);
    return rf_shipped_for(source_of(file), "#define REAL %s\n#define SAMPLE %s\n%s",
                          rf_part_type(type) == RF_F32 ? "float" : "double",
                          rf_is_complex(type) ? "number" : "real", text);
}

const char *rf_fft_angles(const rf_device *device, rf_dtype type) {
    bool narrow = rf_part_type(type) == RF_F32 && device && device->target.lacks_doubles;
    return narrow ? "#define ANGLE float\n" : "\n";
}
