// All three parts of a convolution, by kernels/convolution.c or kernels/thin_convolution.c.
//
// The patch for a place and the element for a tap are each an offset into the padded
// images. The features have places for rows and taps for terms; the weights' gradient, the
// other way round; and the images' gradient is a convolution for each phase of the stride.
#include <inttypes.h>
#include <stdio.h>

#include "array/shipped.h"
#include "graph/schedule.h"
#include "nn/convolution.h"

extern const char rf_source_nn_convolution[], rf_source_nn_lattice[],
    rf_source_nn_thin_convolution[];

typedef rf_convolution_form form;

// A long sum is cut into pieces whose operands stay in a cache, while their totals take little
// room.
enum { SHORTEST_PIECE = 512, MOST_TOTALS = 1 << 22 };
enum { FEWEST_COLUMNS = 4 }; // That are worth a panel.

// ---- Laying out

// x in an array of zeros, with its first element at `corner`. What falls outside is cut off.
static rf_array framed(rf_device *device, rf_array x, rf_shape corner, rf_shape shape) {
    RF_TRY_ARRAY(rf_status_of(x));
    rf_shape own = rf_shape_of(x);
    rf_window from = rf_window_whole(&own), to = from;
    for (int a = 0; a < own.rank; a++) {
        int64_t first = corner.dim[a], end = first + own.dim[a];
        to.axis[a].start = first > 0 ? first : 0;
        from.axis[a].start = to.axis[a].start - first;
        int64_t count = (end < shape.dim[a] ? end : shape.dim[a]) - to.axis[a].start;
        if (count <= 0) return rf_array_filled(device, rf_dtype_of(x), shape, 0);
        from.shape.dim[a] = to.shape.dim[a] = count;
    }
    x = rf_array_view(x, &from);
    if (rf_shape_equal(&to.shape, &shape)) return x;
    return rf_array_updated(rf_array_filled(device, rf_dtype_of(x), shape, 0), &to, x);
}

// The points of a box of three axes, as offsets.
typedef struct {
    int64_t count[3], step[3];
} lattice;

static int64_t points_in(const lattice *l) { return l->count[0] * l->count[1] * l->count[2]; }

static rf_array offsets(rf_device *device, const lattice *l, int64_t length) {
    rf_array table = rf_fresh(device, RF_I64, RF_SHAPE(length), NULL);
    int64_t lines = rf_divide_up(length, l->count[2]);
    RF_TRY_ARRAY(RF_SHIPPED_LAUNCH(
        rf_source_nn_lattice, list_offsets, RF_GRID(.threads = {l->count[2], lines}), l->count[0],
        l->count[1], l->count[2], l->step[0], l->step[1], l->step[2], length, table));
    return table;
}

static int64_t reach(const rf_slide *s) {
    return (s->out - 1) * s->stride + (s->taps - 1) * s->dilation + 1;
}

typedef struct {
    rf_array elements;
    lattice places, taps;
    int64_t group_apart;
} patches;

static patches patches_of(rf_device *device, const form *c, rf_array images) {
    const rf_slide *down = &c->down, *across = &c->across;
    int64_t height = reach(down), width = reach(across), channels = c->channels / c->groups;
    return (patches){framed(device, images, RF_SHAPE(0, 0, down->padding, across->padding),
                            RF_SHAPE(c->batch, c->channels, height, width)),
                     {{c->batch, down->out, across->out},
                      {c->channels * height * width, down->stride * width, across->stride}},
                     {{channels, down->taps, across->taps},
                      {height * width, down->dilation * width, across->dilation}},
                     channels * height * width};
}

// ---- The product

typedef struct {
    int rows, lanes, columns, tiles; // A block has that many tiles, one under another.
} tiling;

// On a CPU the sums nearly fill its 16 or 32 vector registers. An interpreter would spend its time
// on the empty part of a tile.
static tiling tiling_for(const rf_target *target, rf_dtype type, int64_t filters) {
    int lanes = target->vector_bytes / (int)rf_dtype_size(type);
    tiling t = lanes ? (tiling){6, lanes, lanes * (target->vector_bytes >= 64 ? 4 : 2), 1}
               : target->checks ? (tiling){2, 2, 8, 2}
                                : (tiling){8, 8, 32, 16};
    while (t.columns > t.lanes && t.columns >= 2 * filters) t.columns /= 2;
    return t;
}

// Weights or features, as (panels, terms, columns).
static rf_array packed(rf_device *device, const form *c, rf_array x, int64_t panels, int columns) {
    int64_t slabs = c->wanted == RF_WEIGHTS ? c->batch : 1;
    x = rf_reshape(x, RF_SHAPE(slabs, c->groups, c->filters / c->groups, -1));
    x = framed(device, x, (rf_shape){0},
               RF_SHAPE(slabs, c->groups, panels / c->groups * columns, rf_dim(x, 3)));
    return rf_permute(rf_reshape(x, RF_SHAPE(slabs, panels, columns, -1)), RF_SHAPE(1, 0, 3, 2));
}

static int64_t piece_length(int64_t terms, int64_t results) {
    int64_t length = rf_divide_up(terms, rf_divide_up(MOST_TOTALS, results));
    return length > SHORTEST_PIECE ? length : SHORTEST_PIECE;
}

static rf_array multiply(rf_device *device, const form *c, const patches *p, rf_array other) {
    rf_dtype type = rf_dtype_of(other);
    bool sums_places = c->wanted == RF_WEIGHTS;
    const lattice *down = sums_places ? &p->taps : &p->places;
    const lattice *along = sums_places ? &p->places : &p->taps;
    int64_t rows = points_in(down), terms = points_in(along), filters = c->filters / c->groups;
    int64_t slab_rows = sums_places ? rows : c->down.out * c->across.out;
    int64_t length = sums_places ? piece_length(terms, rows * c->filters) : terms;
    tiling t = tiling_for(&device->target, type, filters);
    int64_t pieces = rf_divide_up(terms, length),
            panels = c->groups * rf_divide_up(filters, t.columns);
    int64_t tiles = rf_divide_up(rows, (int64_t)t.rows * t.tiles) * t.tiles;

    char sizes[80];
    (void)snprintf(sizes, sizeof sizes, "#define ROWS %d\n#define RUN %d\n#define LANES %d\n",
                   t.rows, t.columns / t.lanes, t.lanes);
    rf_array row_at = offsets(device, down, tiles * t.rows),
             term_at = offsets(device, along, terms);
    rf_array totals = rf_fresh(device, type, RF_SHAPE(pieces, rows * c->filters), NULL);
    rf_array right = packed(device, c, other, panels, t.columns);
    rf_grid grid = {{t.lanes, tiles, panels * pieces}, {t.lanes, t.tiles, 1}};
    RF_TRY_ARRAY(rf_launch_(rf_shipped_with(rf_source_nn_convolution, sizes), "multiply_patches",
                            &grid,
                            RF_ARGS_(p->elements, row_at, rows, term_at, terms, length, right,
                                     c->groups, filters, p->group_apart, slab_rows, totals)));
    return pieces > 1 ? rf_sum(totals, 0) : totals;
}

static rf_array multiply_thinly(rf_device *device, const form *c, const patches *p,
                                rf_array other) {
    bool sums_places = c->wanted == RF_WEIGHTS;
    int64_t taps = points_in(&p->taps), height = c->down.out, width = c->across.out;
    lattice lines = {{1, c->batch, height}, {0, p->places.step[0], p->places.step[1]}};
    rf_array line_at = offsets(device, &lines, points_in(&lines)),
             tap_at = offsets(device, &p->taps, taps);
    rf_shape shape = sums_places ? RF_SHAPE(c->filters, taps, width)
                                 : RF_SHAPE(c->batch * c->filters, height, width);
    rf_array result = rf_fresh(device, rf_dtype_of(other), RF_SHAPE(rf_shape_size(&shape)), NULL);
    char stride[48];
    (void)snprintf(stride, sizeof stride, "#define STRIDE %" PRId64 "\n", c->across.stride);
    RF_TRY_ARRAY(rf_launch_(rf_shipped_with(rf_source_nn_thin_convolution, stride),
                            sums_places ? "sum_columns" : "filter_rows",
                            RF_GRID(.threads = {width, shape.dim[1], shape.dim[0]}),
                            RF_ARGS_(p->elements, line_at, tap_at, taps, c->batch, c->filters,
                                     height, width, c->filters / c->groups, p->group_apart,
                                     rf_reshape(other, RF_SHAPE(-1)), result)));
    return sums_places ? rf_sum(rf_reshape(result, shape), -1) : result;
}

// ---- The parts

// Features from weights, or weights from features.
static rf_array from_images(rf_device *device, const form *c, rf_array images, rf_array other) {
    if (rf_strips_serve(device, c)) return rf_convolution_in_strips(device, c, images, other);
    patches p = patches_of(device, c, images);
    RF_TRY_ARRAY(rf_status_of(p.elements));
    RF_TRY_ARRAY(rf_status_of(other));
    bool is_thin = c->filters / c->groups < FEWEST_COLUMNS;
    return rf_reshape((is_thin ? multiply_thinly : multiply)(device, c, &p, other),
                      rf_shape_of_part(c, c->wanted));
}

// The elements at first, first + stride, ... are reached by evenly spaced taps. Those, from the
// last to the first, slide over the features one place at a time.
typedef struct {
    rf_slide slide;
    struct rf_window_axis elements, taps;
} phase;

// Whether any tap reaches them.
static bool find_phase(const rf_slide *s, int64_t first, int axis, phase *out) {
    int64_t count = 0, last = 0, spacing = 0;
    for (int64_t tap = 0; tap < s->taps; tap++) {
        if ((first + s->padding - tap * s->dilation) % s->stride) continue;
        spacing = count++ ? tap - last : 0;
        last = tap;
    }
    *out = (phase){.slide = {.in = s->out,
                             .out = rf_divide_up(s->in - first, s->stride),
                             .taps = count,
                             .stride = 1,
                             .padding = (last * s->dilation - first - s->padding) / s->stride,
                             .dilation = spacing * s->dilation / s->stride},
                   .elements = {.start = first, .step = s->stride, .from = axis},
                   .taps = {.start = last, .step = -spacing, .from = axis}};
    return count > 0;
}

// With filters and channels exchanged within each group.
static rf_array transposed(const form *c, rf_array weights) {
    int64_t filters = c->filters / c->groups, height = c->down.taps, width = c->across.taps;
    rf_array split = rf_reshape(weights, RF_SHAPE(c->groups, filters, -1, height, width));
    return rf_reshape(rf_permute(split, RF_SHAPE(0, 2, 1, 3, 4)),
                      RF_SHAPE(c->channels, filters, height, width));
}

static rf_array images_from(rf_device *device, const form *c, rf_array weights, rf_array features) {
    rf_shape shape = rf_shape_of_part(c, RF_IMAGES);
    rf_array images = rf_array_filled(device, rf_dtype_of(weights), shape, 0);
    weights = transposed(c, weights);
    phase down, across;
    for (int64_t row = 0; row < c->down.stride && row < c->down.in; row++) {
        if (!find_phase(&c->down, row, 2, &down)) continue;
        for (int64_t column = 0; column < c->across.stride && column < c->across.in; column++) {
            if (!find_phase(&c->across, column, 3, &across)) continue;
            form back = {c->batch,     c->groups, c->filters,  c->channels, down.slide,
                         across.slide, c->type,   RF_FEATURES, false};
            rf_window taps = {rf_shape_of_part(&back, RF_WEIGHTS),
                              {{.step = 1}, {.step = 1, .from = 1}, down.taps, across.taps},
                              false};
            rf_window place = {rf_shape_of_part(&back, RF_FEATURES),
                               {taps.axis[0], taps.axis[1], down.elements, across.elements},
                               false};
            rf_array part = from_images(device, &back, features, rf_array_view(weights, &taps));
            if (rf_shape_equal(&place.shape, &shape)) return part;
            images = rf_array_updated(images, &place, part);
        }
    }
    return images;
}

rf_array rf_portable_convolution(rf_device *device, const form *c, const rf_array *parts) {
    if (c->wanted == RF_IMAGES)
        return images_from(device, c, parts[RF_WEIGHTS], parts[RF_FEATURES]);
    return from_images(device, c, parts[RF_IMAGES],
                       parts[c->wanted == RF_WEIGHTS ? RF_FEATURES : RF_WEIGHTS]);
}
