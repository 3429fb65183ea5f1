// Times the kernels of examples/ against the same in CUDA C, on the same arrays, once their results
// have been found to agree. The sizes fill a large GPU.
#include <math.h>
#include <stdio.h>

#include "examples.h"
#include "workload.h"

// The examples themselves are what is timed. Their own mains go unused.
// NOLINTBEGIN(bugprone-suspicious-include)
#define main RF_JOIN_(example_main_, __COUNTER__)
#include "../../examples/dot.c"
#include "../../examples/histogram.c"
#include "../../examples/matmul.c"
#include "../../examples/reduce.c"
#include "../../examples/saxpy.c"
#include "../../examples/stencil.c"
#include "../../examples/vector_add.c"
#undef main
// NOLINTEND(bugprone-suspicious-include)

enum { MOST_ARRAYS = 3, LONG = 1 << 27, SIDE = 2048, PLATE = 8192 };

// The last array is the result.
typedef struct {
    const char *name;
    rf_status (*ours)(int n, const rf_array *a);
    cuda_starter *theirs;
    int n;
    struct {
        rf_dtype type;
        rf_shape shape;
    } arrays[MOST_ARRAYS];
} contest;

#define LINE(n) RF_GRID(.threads = {n}, .block = {256})
#define OURS(kernel, call) \
    static rf_status our_##kernel(int n, const rf_array *a) { return call; }

OURS(vector_add, RF_LAUNCH(vector_add, LINE(n), n, a[0], a[1], a[2]))
OURS(saxpy, RF_CALL(saxpy, n, 0.5f, a[0], a[1]))
OURS(dot, rf_assign(a[2], RF_CALL_VALUE(dot, n, a[0], a[1])))
OURS(sum_by_atomic, RF_LAUNCH(sum_by_atomic, LINE(n), n, a[0], a[1]))
OURS(sum_by_tree, RF_LAUNCH(sum_by_tree, LINE(n), n, a[0], a[1]))
OURS(matmul_naive, RF_CALL(matmul_naive, n, n, n, a[0], a[1], a[2]))
OURS(matmul_tiled, RF_LAUNCH(matmul_tiled, RF_GRID(.threads = {n, n}, .block = {TILE, TILE}), n, n,
                             n, a[0], a[1], a[2]))
OURS(histogram, RF_LAUNCH(histogram, LINE((int64_t)HISTOGRAM_BLOCKS *BINS), n, a[0], a[1]))
OURS(stencil, RF_CALL(stencil, n, n, a[0], a[1]))

// clang-format off
#define CONTEST(kernel, n, ...) {#kernel, our_##kernel, cuda_##kernel, n, {__VA_ARGS__}}
#define VECTOR(type, n) {type, {1, {n}}}
#define SQUARE(n) {RF_F32, {2, {n, n}}}

static const contest contests[] = {
    CONTEST(vector_add, LONG, VECTOR(RF_F32, LONG), VECTOR(RF_F32, LONG), VECTOR(RF_F32, LONG)),
    CONTEST(saxpy, LONG, VECTOR(RF_F32, LONG), VECTOR(RF_F32, LONG)),
    CONTEST(dot, LONG, VECTOR(RF_F32, LONG), VECTOR(RF_F32, LONG), {.type = RF_F32}),
    CONTEST(sum_by_atomic, LONG / 8, VECTOR(RF_I32, LONG / 8), VECTOR(RF_I32, 1)),
    CONTEST(sum_by_tree, LONG, VECTOR(RF_I32, LONG), VECTOR(RF_I32, 1)),
    CONTEST(matmul_naive, SIDE, SQUARE(SIDE), SQUARE(SIDE), SQUARE(SIDE)),
    CONTEST(matmul_tiled, SIDE, SQUARE(SIDE), SQUARE(SIDE), SQUARE(SIDE)),
    CONTEST(histogram, 4 * LONG, VECTOR(RF_U8, 4 * LONG), VECTOR(RF_I32, BINS)),
    CONTEST(stencil, PLATE, SQUARE(PLATE), SQUARE(PLATE)),
};
// clang-format on

typedef struct {
    const contest *contest;
    int count;
    rf_array arrays[MOST_ARRAYS];
    void *lent[MOST_ARRAYS], *stream;
} trial;

// Whole numbers from 1 to 251, in no order.
static rf_array scattered(rf_dtype type, rf_shape shape, int seed) {
    RF_SCOPE;
    rf_array i = rf_arange(RF_U32, rf_size(rf_zeros(type, shape)));
    rf_array numbers = RF_MAP((i + seed) * (i ^ i >> 7) * 2654435761U % 251 + 1, i, seed);
    return rf_keep(rf_reshape(rf_cast(numbers, type), shape));
}

static bool start_ours(void *context) {
    RF_SCOPE;
    const trial *t = context;
    return t->contest->ours(t->contest->n, t->arrays) == RF_OK &&
           rf_eval(t->arrays[t->count - 1]) == RF_OK;
}

static bool start_theirs(void *context) {
    const trial *t = context;
    t->contest->theirs(t->stream, t->contest->n, t->lent);
    return true;
}

// Times their kernel, or without `seconds` runs it once.
static bool run_theirs(trial *t, double *seconds) {
    for (int k = 0; k < t->count; k++) {
        rf_memory memory = rf_borrow(t->arrays[k], k == t->count - 1);
        if (!memory.data) return false;
        t->lent[k] = memory.data;
        t->stream = memory.stream;
    }
    bool ran = seconds ? bench_time(start_theirs, cuda_wait, t, seconds) : start_theirs(t);
    for (int k = 0; k < t->count; k++) rf_return(t->arrays[k]);
    return cuda_wait() && ran;
}

static bool agree(const trial *t) {
    RF_SCOPE;
    trial ours = *t, theirs = *t;
    rf_array x = ours.arrays[t->count - 1] = rf_copy(t->arrays[t->count - 1]);
    rf_array y = theirs.arrays[t->count - 1] = rf_copy(x);
    if (!start_ours(&ours) || !run_theirs(&theirs, NULL)) return false;
    double tolerance = rf_dtype_of(x) == RF_F32 ? 1e-5 : 0;
    rf_array near = RF_MAP(fabs((double)x - y) <= tolerance * fabs((double)y), x, y, tolerance);
    return rf_item(rf_min(near, RF_ALL)) == 1;
}

static bool hold(const contest *c) {
    RF_SCOPE;
    trial t = {.contest = c};
    for (; t.count < MOST_ARRAYS && c->arrays[t.count].type; t.count++)
        t.arrays[t.count] = scattered(c->arrays[t.count].type, c->arrays[t.count].shape, t.count);
    double ours, theirs;
    if (rf_eval_all(t.count, t.arrays) != RF_OK || !agree(&t) ||
        !bench_time(start_ours, bench_wait, &t, &ours) || !run_theirs(&t, &theirs)) {
        printf("%-14s failed, or the results differ\n", c->name);
        return false;
    }
    printf("%-14s %10d %9.1f %9.1f %6.3f%s\n", c->name, c->n, 1e6 * ours, 1e6 * theirs,
           ours / theirs, ours > 1.05 * theirs ? "  MISSED: over 5% slower" : "");
    return true;
}

int main(void) {
    if (rf_use("cuda") != RF_OK) return 1;
    printf("%-14s %10s %9s %9s %6s\n", "microseconds", "n", "Rafter", "CUDA C", "ratio");
    bool all_held = true;
    for (size_t i = 0; i < sizeof contests / sizeof *contests; i++) all_held &= hold(&contests[i]);
    return !all_held;
}
