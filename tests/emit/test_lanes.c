// Random functions in vector lanes. Each lane must get what the function gives when interpreted
// alone; and then the compiled kernel must agree with the interpreted one.
#include <stdio.h>
#include <string.h>

#include "emit/trial.h"
#include "ir/interpret.h"
#include "passes/passes.h"
#include "support/random_ir.h"
#include "support/test.h"

enum { COUNT = RF_MAX_LANES, COMPILED = 6, INTERPRETED = 600 };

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

static void random_functions(trial *t) {
    static uint64_t seed;
    for (int i = 0; i < COMPILED; i++) map_random(t, seed += 5);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lanes_get_what_the_scalar_function_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL) +
           run_trials(argc, argv, 1, &(trial_kind){"random_functions", random_functions});
}
