// Features from few channels on a GPU, by kernels/strips.c.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/shipped.h"
#include "graph/schedule.h"
#include "linalg/product.h"
#include "nn/convolution.h"

extern const char rf_source_nn_strips[];

typedef rf_convolution_form form;

enum { THREADS = 128, LONGEST_RUN = 12, LONGEST_REACH = 32, WIDEST_PANEL = 8, MOST_TERMS = 640 };
enum { LARGEST_TEAM = 8, FEWEST_STEPS = 4 };
enum { MOST_SHARED = 32 << 10, MOST_ELEMENTS = 1 << 30 };

typedef struct {
    int run, panel, team_bits;
} tile;

static int64_t taps_of(const form *c) {
    return c->channels / c->groups * c->down.taps * c->across.taps;
}

static int64_t reach_of(const rf_slide *s, int64_t places) {
    return (places - 1) * s->stride + (s->taps - 1) * s->dilation + 1;
}

// Whether its weights fit in shared memory, and one step of it in registers and a short loop.
static bool fits(const rf_target *target, const form *c, tile t) {
    int64_t size = (int64_t)rf_dtype_size(rf_working_type(c->type));
    int64_t bytes = taps_of(c) * t.panel * size;
    return bytes <= MOST_SHARED && bytes <= target->shared_bytes &&
           reach_of(&c->down, t.run) * size <= LONGEST_REACH * (int64_t)sizeof(float) &&
           c->down.taps * t.run * t.panel <= MOST_TERMS;
}

static int64_t strips_of(const form *c, tile t) {
    return c->batch * rf_divide_up(c->down.out, t.run) * c->across.out;
}

static int64_t panels_of(const form *c, tile t) {
    return c->groups * rf_divide_up(c->filters / c->groups, t.panel);
}

// The longest run within the bound that cuts a column evenly.
static int run_within(const form *c, int most) {
    return (int)rf_divide_up(c->down.out, rf_divide_up(c->down.out, most));
}

static bool leaves_room(const rf_target *target, const form *c, tile t) {
    enum { BUSY = 192 }; // Threads for each multiprocessor.
    return (strips_of(c, t) * panels_of(c, t) << t.team_bits) < (int64_t)BUSY * target->units;
}

static bool may_double_team(const rf_target *target, const form *c, tile t) {
    int64_t steps = c->channels / c->groups * c->across.taps, team = 2 << t.team_bits;
    return !target->emulates_warps && team <= target->warp && team <= LARGEST_TEAM &&
           steps % team == 0 && steps / team >= FEWEST_STEPS;
}

static tile tile_for(const rf_target *target, const form *c) {
    tile t = {run_within(c, LONGEST_RUN), WIDEST_PANEL, 0};
    while (t.panel >= 2 * (c->filters / c->groups)) t.panel /= 2;
    while (t.run > 1 && !fits(target, c, (tile){t.run, 1, 0})) t.run = run_within(c, t.run - 1);
    while (t.panel > 1 && !fits(target, c, t)) t.panel /= 2;
    while (leaves_room(target, c, t) && may_double_team(target, c, t)) t.team_bits++;
    if (t.panel == WIDEST_PANEL && leaves_room(target, c, t)) t.panel /= 2;
    return t;
}

static double padded_extent(const rf_slide *s) {
    return (double)(s->in + reach_of(s, s->out) + 2 * llabs(s->padding));
}

bool rf_strips_serve(const rf_device *device, const form *c) {
    const rf_target *target = &device->target;
    // The kernel's indices are of int, and may stray into the padding.
    double images = (double)(c->batch * c->channels) * (double)(c->down.in * c->across.in);
    double features = (double)(c->batch * c->filters) * (double)(c->down.out * c->across.out);
    return c->wanted == RF_FEATURES && target->block_threads >= THREADS &&
           fits(target, c, (tile){1, 1, 0}) && images <= MOST_ELEMENTS &&
           features <= MOST_ELEMENTS &&
           padded_extent(&c->down) * padded_extent(&c->across) <= MOST_ELEMENTS;
}

static rf_slide slide_back(const rf_slide *s) {
    return (rf_slide){s->out,     s->in, s->taps, 1, (s->taps - 1) * s->dilation + s->padding,
                      s->dilation};
}

// At least as large as any of the convolutions that make the images' gradient.
static form going_back(const form *c) {
    form back = *c;
    back.channels = c->filters, back.filters = c->channels, back.wanted = RF_FEATURES;
    back.down = slide_back(&c->down), back.across = slide_back(&c->across);
    return back;
}

// A library's tiles are half empty if the filters or the terms are few. These limits were measured
// against cuDNN on an H100.
bool rf_strips_beat_libraries(const rf_device *device, const form *c) {
    enum { FEW = 4, FEW_PAIRS = 512, MOST_TAPS = 1024, SHORTEST_RUN = 4 };
    enum { TALL = 3, VERY_TALL = 5 }; // Taps down the window, all of which one load serves.
    bool goes_back = c->wanted == RF_IMAGES;
    form f = goes_back ? going_back(c) : *c;
    if (f.down.out < SHORTEST_RUN || !rf_strips_serve(device, &f)) return false;
    int64_t phases = goes_back ? c->down.stride * c->across.stride : 1;
    int64_t channels = f.channels / f.groups, filters = f.filters / f.groups;
    if (phases > FEW || taps_of(&f) > MOST_TAPS * phases) return false;
    if (phases > 1) return filters <= FEW && !rf_is_half(c->type);
    if (filters <= FEW || (channels <= FEW && f.down.taps >= TALL)) return true;
    if (c->tf32 || rf_is_half(c->type))
        return channels * filters <= FEW_PAIRS && f.down.taps >= VERY_TALL;
    return f.down.taps >= TALL && (c->type == RF_F64 || filters <= (goes_back ? 64 : 32));
}

rf_array rf_convolution_in_strips(rf_device *device, const form *c, rf_array images,
                                  rf_array weights) {
    tile t = tile_for(&device->target, c);
    char text[sizeof(rf_slide_macros) + 256];
    (void)snprintf(text, sizeof text,
                   "%s#define SUM %s\n#define RUN %d\n#define PANEL %d\n#define TEAM_BITS %d\n"
                   "#define THREADS %d\n#define GROUPS %" PRId64 "\n#define CHANNELS %" PRId64
                   "\n#define FILTERS %" PRId64 "\n",
                   rf_define_slides(&c->down, &c->across).text,
                   c->type == RF_F64 ? "double" : "float", t.run, t.panel, t.team_bits, THREADS,
                   c->groups, c->channels / c->groups, c->filters / c->groups);
    rf_strided w;
    RF_TRY_ARRAY(rf_strides_of(weights, &w));
    rf_array features =
        rf_fresh(device, rf_dtype_of(weights), rf_shape_of_part(c, RF_FEATURES), NULL);
    rf_grid grid = {{strips_of(c, t) << t.team_bits, panels_of(c, t)}, {THREADS, 1}};
    RF_TRY_ARRAY(rf_launch_(rf_shipped_with(rf_source_nn_strips, text), "filter_strips", &grid,
                            RF_ARGS_(images, c->batch, w.base, rf_first_index(&w), w.stride[0],
                                     w.stride[1], w.stride[2], w.stride[3], features)));
    return features;
}
