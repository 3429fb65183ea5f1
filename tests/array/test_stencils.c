// Loops of stencil steps, which share kernels, give the bits of the same steps taken one by one.
#include "device/device.h"
#include "support/arrays.h"
#include "support/counting.h"

enum { MOST_FIELDS = 2 };

// ---- Grids

static int64_t points_for_a_chain(void) {
    rf_device *device;
    assert_int_equal(rf_device_current(&device), RF_OK);
    return (int64_t)device->target.units * (device->target.vector_bytes ? 1 << 17 : 1 << 14);
}

// The one extent that is 0 becomes what makes the grid large enough.
static rf_shape large(rf_shape shape) {
    int64_t given = 1;
    for (int a = 0; a < shape.rank; a++) given *= shape.dim[a] ? shape.dim[a] : 1;
    for (int a = 0; a < shape.rank; a++)
        if (!shape.dim[a]) shape.dim[a] = points_for_a_chain() / given + 7;
    return shape;
}

static rf_array noise(rf_dtype type, rf_shape shape, uint64_t seed) {
    RF_SCOPE;
    int64_t size = 1;
    for (int a = 0; a < shape.rank; a++) size *= shape.dim[a];
    float *values = calloc((size_t)size, sizeof *values);
    for (int64_t i = 0; i < size; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        values[i] = (float)(seed >> 40) / (type == RF_I32 || type == RF_U8 ? 1 << 16 : 1 << 24);
    }
    rf_array x = rf_from(values, RF_F32, shape);
    free(values);
    return rf_keep(stored(rf_cast(x, type)));
}

// The same values, starting so many elements into a buffer.
static rf_array unaligned(rf_array x, int by) {
    rf_array room = rf_zeros(rf_dtype_of(x), RF_SHAPE(rf_size(x) + by));
    rf_set_slice(room, rf_reshape(x, RF_SHAPE(-1)), "%d:", by);
    rf_array whole = rf_detach(stored(room));
    return stored(rf_reshape(rf_slice(whole, "%d:", by), rf_shape_of(x)));
}

static void assert_same_bits(rf_array x, rf_array y) {
    size_t bytes = (size_t)rf_size(x) * rf_dtype_size(rf_dtype_of(x));
    char *got = malloc(bytes), *expected = malloc(bytes);
    assert_int_equal(rf_size(x), rf_size(y));
    assert_int_equal(rf_read(x, got, rf_dtype_of(x), rf_size(x)), RF_OK);
    assert_int_equal(rf_read(y, expected, rf_dtype_of(x), rf_size(x)), RF_OK);
    bool same = memcmp(got, expected, bytes) == 0;
    free(got);
    free(expected);
    assert_true(same);
}

// ---- Loops

typedef struct loop loop;
struct loop {
    void (*step)(const loop *self, rf_array *fields);
    rf_dtype type;
    rf_shape shape;
    int fields, steps;
    uint64_t seed;
    rf_array constant;
    bool one_by_one;
};

// Where a step of the loop has several stages, the reference takes those apart too.
static rf_array settled(const loop *l, rf_array x) { return l->one_by_one ? stored(x) : x; }

// Gives the fields, and after them the first as it was half way.
static void run(const loop *l, rf_array *results) {
    for (int i = 0; i < l->fields; i++)
        results[i] = noise(l->type, l->shape, l->seed + (uint64_t)i);
    results[l->fields] = rf_copy(results[0]);
    start_counting();
    for (int step = 0; step < l->steps; step++) {
        RF_SCOPE;
        l->step(l, results);
        if (step == l->steps / 2) rf_assign(results[l->fields], results[0]);
        settled(l, results[0]);
    }
    assert_int_equal(rf_eval_all(l->fields + 1, results), RF_OK);
}

// Gives how many launches that saved.
static int64_t compare(loop l) {
    RF_SCOPE;
    rf_array apart[MOST_FIELDS + 1], together[MOST_FIELDS + 1];
    l.one_by_one = true;
    run(&l, apart);
    int64_t saved = launches();
    l.one_by_one = false;
    run(&l, together);
    saved -= launches();
    for (int i = 0; i <= l.fields; i++) assert_same_bits(together[i], apart[i]);
    return saved;
}

static rf_array laplacian(rf_array u) {
    rf_array sum = rf_mul(u, -2 * rf_shape_of(u).rank);
    for (int a = 0; a < rf_shape_of(u).rank; a++)
        sum = rf_add(rf_add(sum, rf_roll(u, 1, a)), rf_roll(u, -1, a));
    return sum;
}

static void diffuse(const loop *l, rf_array *u) {
    (void)l;
    rf_assign(*u, rf_add(*u, rf_mul(0.1, laplacian(*u))));
}

TEST(periodic_steps_share_a_kernel_and_store_only_what_is_kept) {
    assert_true(compare((loop){diffuse, RF_F32, large(RF_SHAPE(0, 232)), 1, .steps = 5}) >= 3);
    if (device_compiles_slowly()) return;

    RF_SCOPE;
    rf_array u = noise(RF_F32, large(RF_SHAPE(0)), 1);
    start_counting();
    for (int step = 0; step < 4; step++) {
        RF_SCOPE;
        diffuse(NULL, &u);
    }
    stored(u);
    assert_int_equal(launches(), 1);
    assert_int_equal(extra_bytes(), 4 * rf_size(u));
}

TEST(a_small_grid_takes_its_steps_one_by_one) {
    assert_int_equal(compare((loop){diffuse, RF_F32, RF_SHAPE(60, 60), 1, .steps = 4}), 0);
}

static void relax_interior(const loop *l, rf_array *u) {
    rf_array around = rf_add(rf_add(rf_slice(*u, ":-2, 1:-1"), rf_slice(*u, "2:, 1:-1")),
                             rf_add(rf_slice(*u, "1:-1, :-2"), rf_slice(*u, "1:-1, 2:")));
    rf_set_slice(*u, rf_add(rf_mul(around, 0.25), l->constant), "1:-1, 1:-1");
    rf_set_slice(settled(l, *u), 2, "0, 3:9");
}

TEST(updates_of_the_interior_leave_the_boundary) {
    RF_SCOPE;
    rf_shape shape = large(RF_SHAPE(0, 231));
    rf_array source = noise(RF_F32, RF_SHAPE(shape.dim[0] - 2, 229), 9);
    assert_true(compare((loop){relax_interior, RF_F32, shape, 1, .steps = 3, .constant = source}) >=
                3);
}

static void insulate(const loop *l, rf_array *u) {
    diffuse(l, u);
    rf_set_slice(*u, rf_slice(settled(l, *u), "1"), "0");
    rf_set_slice(*u, rf_slice(settled(l, *u), ":, 1"), ":, -1");
}

TEST(a_boundary_may_be_copied_from_nearby) {
    if (device_compiles_slowly()) skip();
    assert_true(compare((loop){insulate, RF_F32, large(RF_SHAPE(0, 232)), 1, .steps = 3}) >= 8);
}

// The differences are one shorter than the field.
static void conduct(const loop *l, rf_array *u) {
    rf_array flux = rf_mul(rf_sub(rf_slice(*u, "1:"), rf_slice(*u, ":-1")), l->constant);
    settled(l, flux);
    rf_assign(*u,
              rf_add(rf_slice(*u, "1:-1"), rf_sub(rf_slice(flux, "1:"), rf_slice(flux, ":-1"))));
}

TEST(a_grid_may_shrink_with_each_step) {
    if (device_compiles_slowly()) skip();
    RF_SCOPE;
    rf_array by_column = noise(RF_F32, RF_SHAPE(256), 9);
    assert_true(compare((loop){conduct, RF_F32, large(RF_SHAPE(0, 256)), 1, .steps = 3,
                               .constant = by_column}) > 0);
}

static void rejoin(const loop *l, rf_array *u) {
    rf_array parts[] = {rf_slice(*u, ":1"), rf_sub(rf_slice(*u, "2:"), rf_slice(*u, ":-2")),
                        rf_slice(*u, "-1:")};
    rf_assign(*u, settled(l, rf_concat(RF_LEN(parts), parts, 0)));
    for (int i = 0; i < 3; i++)
        rf_assign(*u, settled(l, rf_sub(rf_roll(*u, 1, 0), rf_roll(*u, -1, 0))));
}

TEST(a_join_is_not_read_before_it_is_whole) {
    if (device_compiles_slowly()) skip();
    assert_true(compare((loop){rejoin, RF_F32, large(RF_SHAPE(0)), 1, .steps = 1}) > 0);
}

// Gives the launches of two steps and a write.
static int64_t steps_with_a_source(rf_array u, int place) {
    RF_SCOPE;
    start_counting();
    diffuse(NULL, &u);
    rf_set_slice(u, 1, "%d", place);
    diffuse(NULL, &u);
    stored(u);
    return launches();
}

TEST(a_loop_that_never_repeats_soon_stops_planning_chains) {
    if (device_is_imitated()) skip();
    RF_SCOPE;
    rf_array u = noise(RF_F32, RF_SHAPE(points_for_a_chain() + 1), 1);
    assert_int_equal(steps_with_a_source(u, 99), 1);
    for (int place = 100; place < 140; place++) steps_with_a_source(u, place);
    assert_int_equal(steps_with_a_source(u, 140), 3);
    for (int trip = 0; trip < 300; trip++) steps_with_a_source(u, 140);
    assert_int_equal(steps_with_a_source(u, 140), 1);
}

// Gives the launches of two steps whose offsets, and whose grid's size, are the trip's own.
static int64_t steps_of_trip(rf_array start, int trip) {
    RF_SCOPE;
    rf_array u = stored(rf_slice(start, "%d:", trip));
    start_counting();
    u = rf_sub(rf_roll(u, 1 + trip % 8, 0), rf_roll(u, -1 - trip / 8 % 8, 0));
    stored(rf_sub(rf_roll(u, 1 + trip / 64, 0), rf_roll(u, -1, 0)));
    return launches();
}

// No later test would be given chains at once.
TEST(a_loop_whose_size_varies_too_stops_compiling_chains) {
    enum { TRIPS = 130 };
    if (!device_is_check()) skip();
    RF_SCOPE;
    rf_array start = noise(RF_F32, RF_SHAPE(points_for_a_chain() + 1000), 1);
    int trip = 0;
    while (trip < TRIPS && steps_of_trip(start, trip) == 1) trip++;
    assert_in_range(trip, TRIPS / 2, TRIPS - 1);
}

// ---- Random steps

static int below(uint64_t *seed, int end) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)end);
}

static rf_array somewhere_near(uint64_t *seed, rf_array x) {
    for (int rolls = 1 + below(seed, 2); rolls > 0; rolls--) {
        int reach = below(seed, 4) ? 1 : 2, sign = below(seed, 2) ? 1 : -1;
        x = rf_roll(x, sign * reach, below(seed, rf_shape_of(x).rank));
    }
    return x;
}

// An index or a stored array, along one axis.
static rf_array profile(uint64_t *seed, const loop *l) {
    rf_shape shape = l->shape;
    int axis = below(seed, shape.rank);
    for (int a = 0; a < shape.rank; a++) shape.dim[a] = a == axis ? shape.dim[a] : 1;
    rf_array line = below(seed, 2)
                        ? noise(l->type, shape, *seed)
                        : rf_cast(rf_less(rf_arange(RF_I64, shape.dim[axis]), 2), l->type);
    return rf_roll(rf_reshape(line, shape), below(seed, 3), axis);
}

// The same in every trip. No product is added to anything, for a step that ended there would round.
static void random_step(const loop *l, rf_array *fields) {
    uint64_t seed = l->seed;
    for (int i = 0; i < l->fields; i++) {
        rf_array x = rf_sub(somewhere_near(&seed, fields[i]), fields[i]);
        x = rf_add(x, somewhere_near(&seed, fields[below(&seed, l->fields)]));
        switch (below(&seed, 4)) {
        case 0: x = rf_add(x, profile(&seed, l)); break;
        case 1: x = rf_sub(x, somewhere_near(&seed, l->constant)); break;
        case 2: x = rf_add(rf_neg(rf_mul(x, l->constant)), fields[i]); break;
        default: break;
        }
        if (below(&seed, 3) || l->shape.dim[0] < 4)
            rf_assign(fields[i], x);
        else
            rf_set_slice(fields[i], rf_slice(x, "2:-1"), "1:-2");
        settled(l, fields[i]);
    }
}

static rf_shape random_grid(uint64_t *seed) {
    static const int extents[] = {1, 2, 3, 5, 28, 61, 116, 119, 240, 250};
    rf_shape shape = {.rank = 1 + below(seed, 3)};
    for (int a = 0; a < shape.rank; a++) shape.dim[a] = extents[below(seed, RF_LEN(extents))];
    shape.dim[below(seed, shape.rank)] = 0;
    return large(shape);
}

TEST(random_steps_agree) {
    static const rf_dtype types[] = {RF_F32, RF_I32, RF_F16, RF_C64, RF_U8, RF_F32, RF_F64};
    int cases = device_compiles_slowly() ? 1 : device_is_check() ? 5 : RF_LEN(types), chained = 0;
    for (int i = 0; i < cases; i++) {
        RF_SCOPE;
        uint64_t seed = 0x9e3779b97f4a7c15U * (uint64_t)(i + 1);
        loop l = {random_step, types[i % RF_LEN(types)], .shape = random_grid(&seed)};
        l.fields = 1 + below(&seed, MOST_FIELDS);
        l.steps = 3 + below(&seed, 2);
        l.seed = seed;
        l.constant =
            unaligned(noise(below(&seed, 3) ? l.type : RF_U8, l.shape, 0), below(&seed, 3));
        chained += compare(l) > 0;
    }
    assert_true(chained > cases / 2);
}

// ---- Derivatives

static rf_array grown(rf_array u) {
    return rf_add(rf_add(u, rf_mul(0.1, laplacian(u))), rf_mul(rf_mul(0.01, u), rf_sub(1, u)));
}

static rf_array gradient_step_by_step(rf_array u, rf_array weights, int steps) {
    if (!steps) return weights;
    rf_array later = gradient_step_by_step(stored(grown(u)), weights, steps - 1);
    RF_SCOPE;
    rf_array x = watched(rf_copy(u));
    return rf_keep(stored(rf_vjp(grown(x), x, later)));
}

static rf_array gradient_at_once(rf_array start, rf_array weights, int steps) {
    RF_SCOPE;
    rf_array x = watched(rf_copy(start)), u = rf_copy(x);
    for (int step = 0; step < steps; step++) {
        RF_SCOPE;
        rf_assign(u, grown(u));
    }
    return rf_keep(stored(rf_vjp(stored(u), x, weights)));
}

TEST(a_gradient_is_chained_both_ways_and_within_a_budget) {
    enum { STEPS = 9 };
    if (device_compiles_slowly()) skip();
    RF_SCOPE;
    rf_shape shape = large(RF_SHAPE(0));
    rf_array start = noise(RF_F32, shape, 1), weights = noise(RF_F32, shape, 2);
    rf_array expected = gradient_step_by_step(start, weights, STEPS);
    start_counting();
    assert_same_bits(gradient_at_once(start, weights, STEPS), expected);
    if (strcmp(rf_current_device(), "cpu") != 0) assert_in_range(launches(), 2, STEPS);

    rf_set_tape_budget(3 * 4 * rf_size(start));
    assert_same_bits(gradient_at_once(start, weights, STEPS), expected);
    rf_set_tape_budget(0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(periodic_steps_share_a_kernel_and_store_only_what_is_kept),
        cmocka_unit_test(a_small_grid_takes_its_steps_one_by_one),
        cmocka_unit_test(updates_of_the_interior_leave_the_boundary),
        cmocka_unit_test(a_boundary_may_be_copied_from_nearby),
        cmocka_unit_test(a_grid_may_shrink_with_each_step),
        cmocka_unit_test(a_join_is_not_read_before_it_is_whole),
        cmocka_unit_test(a_loop_that_never_repeats_soon_stops_planning_chains),
        cmocka_unit_test(a_gradient_is_chained_both_ways_and_within_a_budget),
        cmocka_unit_test(random_steps_agree),
        cmocka_unit_test(a_loop_whose_size_varies_too_stops_compiling_chains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
