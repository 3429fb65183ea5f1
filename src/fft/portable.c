// Transforms with no library, along the middle axis of (outer, n, inner).
#include "fft/kernels.h"
#include "fft/transform.h"

enum { FORWARD = 1, BACKWARD = -1 };

// The radix of the next pass, or 0 if n has none.
static int radix_in(int64_t n) {
    static const int radices[] = {16, 8, 4, 2, 3, 5, 7, 11, 13};
    for (int i = 0; i < RF_LEN(radices); i++)
        if (n % radices[i] == 0) return radices[i];
    return 0;
}

static bool has_large_factor(int64_t n) {
    while (radix_in(n)) n /= radix_in(n);
    return n > 1;
}

// 0, 1, 2, ... along the middle axis.
static rf_array counting(rf_array like, int64_t count) {
    return rf_reshape(rf_counting_like(like, count), RF_SHAPE(1, count, 1));
}

static rf_array roots_of_unity(rf_array like, int64_t count, int64_t n) {
    rf_array k = counting(like, count);
    return RF_FOURIER_ROOTS(rf_dtype_of(like), k, root(k, n), k, n);
}

static rf_array blank(rf_array like, int64_t n) {
    rf_shape shape = rf_shape_of(like);
    shape.dim[1] = n;
    return rf_fresh(rf_device_holding(like), rf_dtype_of(like), shape, NULL);
}

static rf_array in_passes(rf_array x, int sign) {
    RF_TRY_ARRAY(rf_status_of(x));
    RF_TEMPORARIES;
    int64_t outer = rf_dim(x, 0), n = rf_dim(x, 1), inner = rf_dim(x, 2);
    rf_array roots = roots_of_unity(x, n, n), done = rf_copy(x);
    for (int64_t rest = n; rest > 1; rest /= radix_in(rest)) {
        int64_t step = n / rest;
        void *unit =
            rf_fft_unit(RF_FFT_FOURIER_C, rf_dtype_of(x), "#define RADIX %d\n", radix_in(rest));
        rf_grid grid = {.threads = {inner * step, rest / radix_in(rest), outer}};
        rf_array next = blank(x, n);
        RF_TRY_ARRAY(RF_FOURIER_LAUNCH(unit, pass, &grid, rest, inner * step, step, sign, roots,
                                       done, next));
        rf_free(done);
        done = next;
    }
    return rf_array_result(done);
}

// Bluestein's method: 2jk = j^2 + k^2 - (k - j)^2 makes the transform a convolution, which may be
// of any sufficient length.
static rf_array by_chirp(rf_array x, int sign) {
    RF_TEMPORARIES;
    rf_dtype type = rf_dtype_of(x);
    int64_t n = rf_dim(x, 1), length = rf_smooth_length(2 * n - 1);
    rf_array k = counting(x, length);
    rf_array chirp =
        RF_FOURIER_ROOTS(type, k, chirp(2 * k < length ? k : length - k, n), k, length, n);
    if (sign == BACKWARD) chirp = rf_conj(chirp);
    RF_TRY_ARRAY(rf_eval(chirp));
    rf_array gains = rf_div(in_passes(rf_conj(chirp), FORWARD), length);
    rf_array ends = rf_axis_resize(chirp, 1, n);
    rf_array spectrum = in_passes(rf_axis_resize(rf_mul(x, ends), 1, length), FORWARD);
    rf_array product = rf_mul(spectrum, gains);
    rf_free(spectrum);
    return rf_array_result(rf_mul(rf_axis_resize(in_passes(product, BACKWARD), 1, n), ends));
}

static rf_array between_complex(rf_array x, int sign) {
    RF_TRY_ARRAY(rf_status_of(x));
    return (has_large_factor(rf_dim(x, 1)) ? by_chirp : in_passes)(x, sign);
}

static rf_array from_real(rf_array x, int64_t n) {
    rf_dtype type = rf_complex_of(rf_dtype_of(x));
    int64_t half = n / 2;
    if (n % 2) return rf_axis_resize(between_complex(rf_cast(x, type), FORWARD), 1, half + 1);
    rf_array even = rf_axis_slice(x, 1, 0, 2, half), odd = rf_axis_slice(x, 1, 1, 2, half);
    rf_array z = between_complex(RF_FOURIER_MAP(type, pair(even, odd), even, odd), FORWARD);
    RF_TRY_ARRAY(rf_status_of(z));
    rf_array spectrum = blank(z, half + 1);
    int64_t outer = rf_dim(x, 0), inner = rf_dim(x, 2);
    RF_TRY_ARRAY(RF_FOURIER_LAUNCH(RF_FOURIER_PLAIN(type), unpack,
                                   RF_GRID(.threads = {inner, half + 1, outer}), half, inner,
                                   roots_of_unity(z, half + 1, n), z, spectrum));
    return spectrum;
}

static rf_array to_real(rf_array x, int64_t n) {
    int64_t half = n / 2;
    rf_array opposite = rf_axis_slice(x, 1, half, -1, half);
    if (n % 2)
        return rf_real(
            between_complex(rf_concat(2, (rf_array[]){x, rf_conj(opposite)}, 1), BACKWARD));
    rf_array a = rf_axis_resize(x, 1, half), k = counting(x, half), w = roots_of_unity(x, half, n);
    RF_TRY_ARRAY(rf_eval(w));
    rf_array z = between_complex(
        RF_FOURIER_MAP(rf_dtype_of(x), packed(a, opposite, w, k), a, opposite, w, k), BACKWARD);
    return rf_stack(2, (rf_array[]){rf_real(z), rf_imag(z)}, 2);
}

rf_array rf_transform_portably(rf_array x, rf_transform transform) {
    RF_TEMPORARIES;
    rf_shape shape = rf_shape_of(x), folded = RF_SHAPE(1, 1, 1);
    int axis = rf_highest_axis(transform.axes);
    for (int a = 0; a < shape.rank; a++) folded.dim[(a >= axis) + (a > axis)] *= shape.dim[a];
    rf_array y = rf_reshape(x, folded);
    RF_TRY_ARRAY(rf_status_of(y));
    switch (transform.kind) {
    case RF_FFT_FORWARD: y = between_complex(y, FORWARD); break;
    case RF_FFT_BACKWARD: y = between_complex(y, BACKWARD); break;
    case RF_FFT_FROM_REAL: y = from_real(y, transform.n); break;
    case RF_FFT_TO_REAL: y = to_real(y, transform.n); break;
    }
    return rf_array_result(rf_reshape(y, rf_transform_result(x, transform).shape));
}
