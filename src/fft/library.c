// Gives a transform to a vendor's library: as it lies if that suits, else in parts, else in rows.
#include "fft/kernels.h"
#include "fft/method.h"

// Axes of the batch that follow each other in both arrays become one.
static void add_to_batch(rf_fft_axes *batch, rf_fft_axis axis) {
    if (axis.n == 1) return;
    if (batch->count) {
        rf_fft_axis before = batch->at[batch->count - 1];
        if (before.in == axis.n * axis.in && before.out == axis.n * axis.out) {
            axis.n *= before.n;
            batch->count--;
        }
    }
    batch->at[batch->count++] = axis;
}

static rf_fft_layout layout_of(rf_transform transform, const int64_t *strides,
                               const rf_output_type *result) {
    rf_fft_layout layout = {.kind = transform.kind, .part = rf_part_type(result->type)};
    int64_t stride = rf_shape_size(&result->shape);
    for (int a = 0; a < result->shape.rank; a++) {
        stride /= result->shape.dim[a];
        rf_fft_axis axis = {result->shape.dim[a], strides[a], stride};
        if (a == rf_highest_axis(transform.axes)) axis.n = transform.n;
        if (transform.axes >> a & 1)
            layout.axes.at[layout.axes.count++] = axis;
        else
            add_to_batch(&layout.batch, axis);
    }
    return layout;
}

// A new array, row-major in a buffer that nothing else sees. Whatever is pending in x is computed
// straight into it.
static rf_array private_copy(rf_array x) { return RF_MAP(x, x); }

// NumPy ignores the parts of half a spectrum that no real array has; libraries promise nothing.
static rf_status make_hermitian(rf_array half, rf_transform transform) {
    RF_TRY(rf_status_of(half));
    rf_shape shape = rf_shape_of(half);
    struct {
        int64_t extent[RF_MAX_RANK], mirrored[RF_MAX_RANK];
    } rows = {0};
    int last = shape.rank - 1;
    for (int a = 0; a < last; a++) {
        rows.extent[last - 1 - a] = shape.dim[a];
        rows.mirrored[last - 1 - a] = transform.axes >> a & 1;
    }
    return RF_FOURIER_LAUNCH(RF_FOURIER_PLAIN(rf_dtype_of(half)), make_hermitian,
                             RF_GRID(.threads = {rf_size(half) / shape.dim[last]}), last,
                             RF_STRUCT(rows), transform.n, half);
}

// x is private, if the transform ends real. Gives no array if the library does not accept it.
static rf_array as_it_lies(const rf_fft_library *library, rf_array x, rf_transform transform) {
    rf_strided in;
    RF_TRY_ARRAY(rf_strides_of(x, &in));
    rf_output_type result = rf_transform_result(x, transform);
    rf_fft_layout layout = layout_of(transform, in.stride, &result);
    if (!library->accepts(&layout, in.first)) return (rf_array){0};
    rf_span out;
    rf_array y = rf_fresh(rf_device_holding(x), result.type, result.shape, &out);
    RF_TRY_ARRAY(rf_status_of(y));
    RF_TRY_ARRAY(library->run(&layout, in.first, out));
    RF_TRY_ARRAY(rf_inherit_fault(y, in.base));
    return y;
}

// A private copy that is so already, along its last axis alone.
static rf_array with_real_ends(rf_array half, int64_t n) {
    RF_TRY_ARRAY(rf_status_of(half));
    rf_array k = rf_counting_like(half, n / 2 + 1);
    return RF_MAP(k == 0 || 2 * k == n ? creal(half) : half, half, k, n);
}

// The transform's highest axis is x's last.
static rf_array from_copy(const rf_fft_library *library, rf_array x, rf_transform transform) {
    bool ends_real = transform.kind == RF_FFT_TO_REAL;
    bool has_one_axis = !(transform.axes & (transform.axes - 1));
    rf_array copy = ends_real && has_one_axis ? with_real_ends(x, transform.n) : private_copy(x);
    if (ends_real && !has_one_axis) RF_TRY_ARRAY(make_hermitian(copy, transform));
    rf_array y = as_it_lies(library, copy, transform);
    return y.id ? y : rf_transform_in_turn(rf_transform_by_library, library, copy, transform);
}

static rf_array in_rows(const rf_fft_library *library, rf_array x, rf_transform transform) {
    RF_TRY_ARRAY(rf_status_of(x));
    rf_shape swap = {rf_shape_of(x).rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    int axis = rf_highest_axis(transform.axes), last = swap.rank - 1;
    swap.dim[axis] = last;
    swap.dim[last] = axis;
    transform.axes += (1U << last) - (1U << axis);
    return rf_permute(from_copy(library, rf_permute(x, swap), transform), swap);
}

rf_array rf_transform_by_library(const rf_fft_library *library, rf_array x,
                                 rf_transform transform) {
    RF_TEMPORARIES;
    if (transform.kind == RF_FFT_TO_REAL) return rf_array_result(in_rows(library, x, transform));
    rf_array y = as_it_lies(library, x, transform);
    if (y.id) return rf_array_result(y);
    return rf_array_result(
        transform.axes & (transform.axes - 1)
            ? rf_transform_in_turn(rf_transform_by_library, library, x, transform)
            : in_rows(library, x, transform));
}

// ---- Filters

static bool can_filter(const rf_filtering *f) {
    const rf_fft_library *library = f->device->backend->fft;
    return library && library->filter && rf_vendor_load(library->vendor(rf_part_type(f->type)));
}

// FFTW takes several times as long over a length with a large prime factor as over a smooth one of
// twice the points. Not by the number of cores, which a result must not depend on.
static int64_t period_for(const rf_filtering *f) {
    enum { LARGEST_FACTOR = 13, SHORTEST = 64, FEWEST_POINTS = 1 << 14 };
    int64_t rest = f->n;
    for (int factor = 2; factor <= LARGEST_FACTOR; factor++)
        while (rest % factor == 0) rest /= factor;
    bool pays = rest > 1 && f->n >= SHORTEST && f->rows * f->n >= FEWEST_POINTS &&
                f->rows >= RF_FILTER_SHARING * f->gain_rows;
    if (!pays) return f->n;
    int64_t twos = 1; // It is quickest if most of the factors are these.
    while (16 * twos <= f->n) twos *= 2;
    return twos * rf_smooth_length((2 * f->n + twos - 1) / twos);
}

// The same response at each lag from 1 - n to n - 1, so the first n results are the same.
static rf_array lengthened(const rf_filtering *f, rf_array gains, int64_t period) {
    rf_array response = rf_rows_of_spectra(gains, f->type, f->n);
    rf_array parts[] = {rf_axis_resize(response, 1, period - f->n), response};
    return rf_spectra_of_rows(rf_concat(2, parts, 1));
}

static rf_array filter(const rf_filtering *f, rf_array x, rf_array gains) {
    rf_filter_arrays a;
    rf_fft_filter call = {.type = f->type, .rows = f->rows, .n = f->n, .gain_rows = f->gain_rows};
    call.period = period_for(f);
    if (call.period > f->n) gains = lengthened(f, gains, call.period);
    RF_TRY_ARRAY(rf_filter_arrays_for(x, f->type, &a));
    RF_TRY_ARRAY(rf_stored(gains, &call.gains));
    RF_TRY_ARRAY(rf_stored(a.in_place ? a.y : a.x, &call.in));
    RF_TRY_ARRAY(rf_stored(a.y, &call.out));
    RF_TRY_ARRAY(f->device->backend->fft->filter(&call));
    RF_TRY_ARRAY(rf_inherit_fault(a.y, a.x));
    RF_TRY_ARRAY(rf_inherit_fault(a.y, gains));
    return rf_filter_result(f, a.y);
}

const rf_filter_method rf_filter_by_library = {can_filter, filter};
