// Filters long rows whose length is a power of two, in three passes: kernels/split.c.
#include "fft/chip.h"

enum {
    CACHE_LINE = 128,
    SECTOR = 32 // Memory moves no fewer bytes.
};

typedef struct {
    rf_chip_layout columns, lines;
} folding;

// Into lines of `width` points. A block takes at least `bytes` of each line's columns.
static folding folded(const rf_filtering *f, int width, int bytes) {
    bool is_real = !rf_is_complex(f->type);
    folding shape = {rf_chip_layout_for(f->type, (f->n >> is_real) / width),
                     rf_chip_layout_for(f->type, width)};
    int columns = bytes / (int)rf_dtype_size(rf_complex_of(f->type));
    if (shape.columns.rows < columns) shape.columns.rows = columns;
    shape.columns.across = true;
    shape.lines.rows = is_real ? 2 : 1;
    return shape;
}

// Whole lines of the cache matter most. Then comes a width that lets several blocks of lines share
// a multiprocessor.
static bool fold(const rf_filtering *f, folding *out) {
    static const int widths[] = {2048, 1024, 512, 256, 4096};
    for (int bytes = CACHE_LINE; bytes >= SECTOR; bytes /= 2) {
        for (int i = 0; i < RF_LEN(widths); i++) {
            *out = folded(f, widths[i], bytes);
            if (rf_chip_fits(&out->columns, f->device) && rf_chip_fits(&out->lines, f->device))
                return true;
        }
    }
    return false;
}

static bool suits(const rf_filtering *f) {
    return !(f->n & (f->n - 1)) && rf_filtering_is_large(f) && fold(f, &(folding){0});
}

static rf_status transform_columns(const rf_filtering *f, folding shape, rf_array nested,
                                   const double factors[2], rf_filter_arrays a) {
    shape.columns.in_place = a.in_place;
    rf_grid grid = rf_chip_grid(&shape.columns, shape.lines.points);
    grid.threads[2] = f->rows;
    return RF_FOURIER_LAUNCH(rf_chip_unit(&shape.columns, RF_FFT_SPLIT_C, ""), transform_columns,
                             &grid, shape.lines.points, factors[0], factors[1], nested, a.x, a.y);
}

// A line's frequencies are `height` apart. This puts their gains side by side.
static rf_array folded_gains(const rf_filtering *f, rf_array gains, int height, int width) {
    rf_array matrices = rf_reshape(rf_axis_resize(gains, 1, (int64_t)height * width),
                                   RF_SHAPE(f->gain_rows, width, height));
    return rf_permute(matrices, RF_SHAPE(0, 2, 1));
}

static rf_status filter_lines(const rf_filtering *f, folding shape, rf_array nested, rf_array gains,
                              rf_array y) {
    int height = shape.columns.points, threads = rf_chip_threads(&shape.lines);
    void *unit = rf_chip_unit(&shape.lines, RF_FFT_SPLIT_C, rf_fft_angles(f->device, f->type));
    rf_array index =
        rf_array_counting(f->device, (int64_t)height * (threads + shape.lines.held + 1));
    rf_array twists =
        rf_map_(unit, "twist(index, height)", "index, height", RF_ARGS_(index, height));
    rf_grid grid = rf_chip_grid(&shape.lines, height);
    grid.threads[0] *= f->rows;
    return RF_FOURIER_LAUNCH(unit, filter_lines, &grid, height, f->gain_rows, nested, nested,
                             twists, twists, gains,
                             folded_gains(f, gains, height, shape.lines.points), y);
}

static rf_array run(const rf_filtering *f, rf_array x, rf_array gains) {
    folding shape;
    rf_filter_arrays a;
    (void)fold(f, &shape);
    RF_TRY_ARRAY(rf_filter_arrays_for(x, rf_complex_of(f->type), &a));
    int longer =
        shape.lines.points > shape.columns.points ? shape.lines.points : shape.columns.points;
    rf_array nested = rf_nested_roots(f, longer + rf_chip_threads(&shape.lines));
    RF_TRY_ARRAY(transform_columns(f, shape, nested, (double[]){1, 1}, a));
    RF_TRY_ARRAY(filter_lines(f, shape, nested, gains, a.y));
    a.in_place = true;
    double scale = 1 / (double)f->n;
    RF_TRY_ARRAY(transform_columns(f, shape, nested, (double[]){scale, -scale}, a));
    return rf_filter_result(f, a.y);
}

const rf_filter_method rf_filter_split = {suits, run};
