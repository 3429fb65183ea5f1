// Random functions in vector lanes. Each lane must get what the function gives when interpreted
// alone; and then the compiled kernel must agree with the interpreted one.
#include <stdio.h>
#include <string.h>

#include "emit/trial.h"
#include "ir/interpret.h"
#include "passes/passes.h"
#include "support/random_ir.h"
#include "support/test.h"

enum { COUNT = RF_MAX_LANES, COMPILED = 4, INTERPRETED = 600 };

typedef struct {
    const rf_func *func;
    uint64_t args[RANDOM_PARAMS][COUNT];
} mapping;

// The seed also decides which arguments are uniform, and whether variables have become values.
static mapping map_random(trial *t, uint64_t seed) {
    mapping m = {.func = random_function(&t->arena, (random_options){.seed = seed})};
    if (seed % 4) m.func = rf_simplify(&t->arena, m.func);
    rf_instr *index = open_vector_loop(t, COUNT), *args[RANDOM_PARAMS], *results[RANDOM_RESULTS];
    uint64_t state = seed;
    for (int i = 0; i < RANDOM_PARAMS; i++) {
        rf_dtype type = m.func->body.params.at[i]->type;
        bool uniform = seed / 4 >> i & 1;
        for (int k = 0; k < COUNT; k++)
            m.args[i][k] = uniform && k ? m.args[i][0] : random_scalar(&state, type);
        rf_object *input = add_global(t, "argument", type, COUNT, m.args[i], -1);
        args[i] = rf_ir_load(&t->b, input, index, uniform ? 1 : t->setup.lanes, NULL);
    }
    rf_inline_lanes(&t->b, m.func, t->setup.lanes, args, results);
    char name[32];
    (void)snprintf(name, sizeof name, "function %d", (int)seed);
    for (int i = 0; i < RANDOM_RESULTS; i++)
        rf_ir_store(&t->b, add_global(t, name, results[i]->type, COUNT, NULL, 0), index,
                    rf_ir_splat(&t->b, results[i], t->setup.lanes), NULL);
    rf_ir_close(&t->b);
    return m;
}

static void check_each_lane(void *context) {
    trial *t = context;
    uint64_t seed = t->params.at[0];
    t->b = rf_ir_begin(&t->arena, "lanes");
    mapping m = map_random(t, seed);
    void *globals[RANDOM_PARAMS + RANDOM_RESULTS];
    for (int i = 0; i < RF_LEN(globals); i++) globals[i] = t->globals.at[i].initial;
    if (rf_interpret(rf_ir_finish(&t->b), globals, NULL, NULL) != RF_OK) rf_abandon(RF_ERR_KERNEL);
    for (size_t k = 0; k < COUNT; k++) {
        uint64_t args[RANDOM_PARAMS], want[RANDOM_RESULTS];
        for (int i = 0; i < RANDOM_PARAMS; i++) args[i] = m.args[i][k];
        assert_int_equal(rf_interpret(m.func, NULL, args, want), RF_OK);
        for (int i = 0; i < RANDOM_RESULTS; i++) {
            rf_dtype type = m.func->result_types[i];
            uint64_t got = 0;
            memcpy(&got, (char *)globals[RANDOM_PARAMS + i] + k * rf_dtype_size(type),
                   rf_dtype_size(type));
            if (!same_scalar(type, got, want[i]))
                fail_msg("function %d, lane %zu, result %d", (int)seed, k, i);
        }
    }
}

TEST(lanes_get_what_the_scalar_function_gives) {
    for (uint64_t seed = 0; seed < INTERPRETED; seed++) {
        trial t = {.setup.lanes = 2 << seed % 5, .params.at = &seed};
        if (rf_attempt(check_each_lane, &t) != RF_OK)
            fail_msg("function %d: %s", (int)seed, rf_failure_text());
        rf_arena_free(&t.arena);
    }
}

static rf_instr *integer(rf_builder *b, int64_t value) { return rf_ir_int(b, RF_I32, value); }

// x < 0 ? -1 : table[x] + table[n] + steps, where `for (k = n; k != 0; k--) steps++` never ends for
// a negative n. So it is safe only for the lanes and calls that pass the test.
static const rf_func *guarded_function(rf_arena *arena) {
    rf_builder builder = rf_ir_begin(arena, "guarded"), *b = &builder;
    rf_instr *x = rf_ir_param(b, RF_I32), *n = rf_ir_param(b, RF_I64);
    rf_object *table = rf_ir_object(b, (rf_object){.space = RF_SPACE_CONSTANT,
                                                   .type = RF_I32,
                                                   .count = 3,
                                                   .data = (int32_t[]){10, 20, 30}});
    rf_ir_if(b, rf_ir_op(b, LT, x, integer(b, 0)));
    rf_ir_exit(b, NULL, 1, (rf_instr *[]){integer(b, -1)});
    rf_ir_close(b);
    rf_instr *sum = rf_ir_load(b, table, x, 1, NULL);
    sum = rf_ir_op(b, ADD, sum, rf_ir_load(b, table, n, 1, NULL));
    rf_instr *loop = rf_ir_loop(b, 2, (rf_instr *[]){n, sum}), **carried = loop->body[0]->params.at;
    rf_ir_if(b, rf_ir_op(b, EQ, carried[0], rf_ir_int(b, RF_I64, 0)));
    rf_ir_exit(b, NULL, 1, carried + 1);
    rf_ir_close(b);
    rf_instr *less = rf_ir_op(b, SUB, carried[0], rf_ir_int(b, RF_I64, 1));
    rf_ir_next(b, loop, 2, (rf_instr *[]){less, rf_ir_op(b, ADD, carried[1], integer(b, 1))});
    rf_ir_close(b);
    rf_ir_exit(b, NULL, 1, &x);
    return rf_ir_finish(b);
}

// for (n = 0; n < 80; n++) { if (z > 4) return n; z = z * z + c; } return 80;
static const rf_func *escape_time(rf_arena *arena) {
    rf_builder builder = rf_ir_begin(arena, "escape_time"), *b = &builder;
    rf_instr *c = rf_ir_param(b, RF_F32), *zero = rf_ir_float(b, RF_F32, 0), *most = integer(b, 80);
    rf_instr *loop = rf_ir_for(b, integer(b, 0), most, integer(b, 1), 1, &zero);
    rf_instr *n = loop->body[0]->params.at[0], *z = loop->body[0]->params.at[1];
    rf_ir_if(b, rf_ir_op(b, LT, rf_ir_float(b, RF_F32, 4), z));
    rf_ir_exit(b, NULL, 1, &n);
    rf_ir_close(b);
    rf_ir_next(b, loop, 1, (rf_instr *[]){rf_ir_op(b, FMA, z, z, c)});
    rf_ir_close(b);
    rf_ir_exit(b, NULL, 1, &most);
    return rf_ir_finish(b);
}

// A kernel that maps four elements of its global in place. Further arguments are its params.
static const rf_func *map_four(rf_arena *arena, const rf_func *func) {
    rf_builder builder = rf_ir_begin(arena, "map"), *b = &builder;
    rf_instr *const *params = func->body.params.at;
    rf_object *data = rf_ir_object(b, (rf_object){.type = params[0]->type});
    rf_instr *args[2] = {rf_ir_load(b, data, integer(b, 0), 4, NULL)}, *result;
    if (func->body.params.count > 1) args[1] = rf_ir_param(b, params[1]->type);
    rf_inline_lanes(b, func, 4, args, &result);
    rf_ir_store(b, data, integer(b, 0), rf_ir_cast(b, result, data->type), NULL);
    return rf_prune(arena, rf_ir_finish(b));
}

static void check_guards(void *arena) {
    const rf_func *kernel = map_four(arena, guarded_function(arena));
    int32_t some[] = {2, -5, 0, INT32_MIN}, none[] = {-9, -8, -7, -6};
    assert_int_equal(rf_interpret(kernel, (void *[]){some}, (uint64_t[]){1}, NULL), RF_OK);
    assert_memory_equal(some, ((int32_t[]){51, -1, 31, -1}), sizeof some);
    assert_int_equal(rf_interpret(kernel, (void *[]){none}, (uint64_t[]){UINT64_MAX}, NULL), RF_OK);
    assert_memory_equal(none, ((int32_t[]){-1, -1, -1, -1}), sizeof none);
}

// int a = 1; if (x < 2) a = table[x]; if (x != 0) a += x; return (n < 2 ? table[n] : 0) + a;
// with masks in place of the first and last tests.
static const rf_func *masking_function(rf_arena *arena) {
    rf_builder builder = rf_ir_begin(arena, "masking"), *b = &builder;
    rf_instr *x = rf_ir_param(b, RF_I32), *n = rf_ir_param(b, RF_I32), *zero = integer(b, 0);
    rf_object *table = rf_ir_object(b, (rf_object){.space = RF_SPACE_CONSTANT,
                                                   .type = RF_I32,
                                                   .count = 2,
                                                   .data = (int32_t[]){10, 20}});
    rf_object *a =
        rf_ir_object(b, (rf_object){.space = RF_SPACE_PRIVATE, .type = RF_I32, .count = 1});
    rf_instr *small = rf_ir_op(b, LT, x, integer(b, 2));
    rf_ir_store(b, a, zero, integer(b, 1), NULL);
    rf_ir_store(b, a, zero, rf_ir_load(b, table, x, 1, small), small);
    rf_ir_if(b, rf_ir_op(b, NE, x, zero));
    rf_ir_atomic(b, RF_OP_ATOMIC_ADD, a, zero, x);
    rf_ir_close(b);
    rf_instr *sum = rf_ir_load(b, table, n, 1, rf_ir_op(b, LT, n, integer(b, 2)));
    sum = rf_ir_op(b, ADD, sum, rf_ir_load(b, a, zero, 1, NULL));
    rf_ir_exit(b, NULL, 1, &sum);
    return rf_ir_finish(b);
}

static void check_masks(void *arena) {
    const rf_func *kernel = map_four(arena, masking_function(arena));
    int32_t x[] = {1, 0, 7, 2}, y[] = {1, 0, 7, 2};
    assert_int_equal(rf_interpret(kernel, (void *[]){x}, (uint64_t[]){1}, NULL), RF_OK);
    assert_memory_equal(x, ((int32_t[]){41, 30, 28, 23}), sizeof x);
    assert_int_equal(rf_interpret(kernel, (void *[]){y}, (uint64_t[]){9}, NULL), RF_OK);
    assert_memory_equal(y, ((int32_t[]){21, 10, 8, 3}), sizeof y);
}

static void count_vector_operation(const rf_instr *instr, void *counts) {
    if (instr->lanes > 1) ((int(*)[RF_DTYPE_END])counts)[instr->op][instr->type]++;
}

static void check_escape_time(void *arena) {
    const rf_func *kernel = map_four(arena, escape_time(arena));
    float c[] = {0, 1, 5, 0.5F};
    assert_int_equal(rf_interpret(kernel, (void *[]){c}, NULL, NULL), RF_OK);
    assert_memory_equal(c, ((float[]){80, 3, 1, 6}), sizeof c);
    int counts[RF_OP_COUNT][RF_DTYPE_END] = {0};
    rf_ir_walk(&kernel->body, count_vector_operation, counts);
    assert_int_equal(counts[RF_OP_FMA][RF_F32], 1);
    assert_int_equal(counts[RF_OP_SELECT][RF_F32], 0);
    assert_int_equal(counts[RF_OP_ADD][RF_I32], 0);
}

static void measure_depth(const rf_instr *instr, void *deepest) {
    int depth = 0;
    for (; instr->region->owner; instr = instr->region->owner) depth++;
    if (depth > *(int *)deepest) *(int *)deepest = depth;
}

// Clang refuses more than 256 levels of braces.
static void check_ladder(void *arena) {
    rf_builder builder = rf_ir_begin(arena, "ladder"), *b = &builder;
    rf_instr *x = rf_ir_param(b, RF_I32);
    for (int i = 0; i < 1000; i++) {
        rf_ir_if(b, rf_ir_op(b, EQ, x, integer(b, i)));
        rf_ir_exit(b, NULL, 1, (rf_instr *[]){rf_ir_op(b, MUL, x, integer(b, i))});
        rf_ir_close(b);
    }
    rf_ir_exit(b, NULL, 1, &x);
    const rf_func *kernel = map_four(arena, rf_ir_finish(b));
    int32_t values[] = {3, 999, 40, -1}, deepest = 0;
    assert_int_equal(rf_interpret(kernel, (void *[]){values}, NULL, NULL), RF_OK);
    assert_memory_equal(values, ((int32_t[]){9, 998001, 1600, -1}), sizeof values);
    rf_ir_walk(&kernel->body, measure_depth, &deepest);
    assert_in_range(deepest, 1, 3);
}

static void run_job(void (*job)(void *arena)) {
    rf_arena arena = {0};
    if (rf_attempt(job, &arena) != RF_OK) fail_msg("%s", rf_failure_text());
    rf_arena_free(&arena);
}

TEST(lanes_that_are_masked_off_reach_no_memory_and_no_loop) { run_job(check_guards); }
TEST(a_function_keeps_its_own_masks_and_atomics) { run_job(check_masks); }
TEST(a_ladder_of_exits_does_not_nest) { run_job(check_ladder); }
TEST(a_counter_stays_scalar_and_dead_values_are_not_blended) { run_job(check_escape_time); }

static void random_functions(trial *t) {
    static uint64_t seed;
    for (int i = 0; i < COMPILED; i++) map_random(t, seed += 5);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_get_what_the_scalar_function_gives),
        cmocka_unit_test(lanes_that_are_masked_off_reach_no_memory_and_no_loop),
        cmocka_unit_test(a_function_keeps_its_own_masks_and_atomics),
        cmocka_unit_test(a_ladder_of_exits_does_not_nest),
        cmocka_unit_test(a_counter_stays_scalar_and_dead_values_are_not_blended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           run_trials(argc, argv, 1, &(trial_kind){"random_functions", random_functions});
}
