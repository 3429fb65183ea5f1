// Every pass keeps the results of random functions. An argument sets how many are tried.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/interpret.h"
#include "passes/passes.h"
#include "passes/shape/frame.h"
#include "passes/simplify/steps.h"
#include "support/random_ir.h"
#include "support/test.h"

enum { CALLS = 6 };
static int function_count = 400;

typedef struct {
    const char *name;
    rf_func *(*run)(rf_arena *, const rf_func *);
    int changes;
} pass;

// In this order, each leaves work for the next.
static pass steps[] = {
    {"promote", rf_promote_objects, 0}, {"prune", rf_prune, 0},
    {"settle", rf_settle_values, 0},    {"flatten", rf_flatten_blocks, 0},
    {"select", rf_select_branches, 0},  {"count", rf_count_loops, 0},
    {"unroll", rf_unroll_loops, 0},
};

typedef struct {
    rf_arena arena;
    uint64_t seed;
} trial;

typedef struct {
    uint64_t results[RANDOM_RESULTS];
    int32_t global[RANDOM_GLOBAL_COUNT];
} outcome;

static outcome call(const rf_func *func, uint64_t seed) {
    uint64_t args[RANDOM_PARAMS + 1] = {[RANDOM_PARAMS] = true}; // See rf_straighten.
    outcome o = {0};
    for (int i = 0; i < RANDOM_PARAMS; i++)
        args[i] = random_scalar(&seed, func->body.params.at[i]->type);
    assert_int_equal(rf_interpret(func, (void *[]){o.global}, args, o.results), RF_OK);
    return o;
}

static void expect_same(trial *t, const char *name, const rf_func *before, const rf_func *after) {
    for (uint64_t seed = t->seed; seed < t->seed + CALLS; seed++) {
        outcome want = call(before, seed), got = call(after, seed);
        bool same = !memcmp(want.global, got.global, sizeof got.global);
        for (int i = 0; i < RANDOM_RESULTS; i++)
            same &= same_scalar(before->result_types[i], want.results[i], got.results[i]);
        if (same) continue;
        rf_text text = {.arena = &t->arena};
        rf_ir_print(&text, before);
        rf_ir_print(&text, after);
        (void)fputs(text.data, stderr);
        fail_msg("%s changed the results of function %d", name, (int)t->seed);
    }
}

static const rf_func *function_of(trial *t) {
    return random_function(
        &t->arena,
        (random_options){.seed = t->seed, .reads_unset = t->seed & 1, .has_global = t->seed & 2});
}

static void run_trials(void (*job)(void *)) {
    for (int seed = 0; seed < function_count; seed++) {
        trial t = {.seed = (uint64_t)seed};
        if (rf_attempt(job, &t) != RF_OK) fail_msg("function %d: %s", seed, rf_failure_text());
        rf_arena_free(&t.arena);
    }
}

static void run_each_step(void *context) {
    trial *t = context;
    const rf_func *func = function_of(t);
    for (int i = 0; i < 3 * RF_LEN(steps); i++) {
        pass *step = &steps[i % RF_LEN(steps)];
        const rf_func *changed = step->run(&t->arena, func);
        if (!changed) continue;
        expect_same(t, step->name, func, changed);
        step->changes++;
        func = changed;
    }
}

TEST(each_step_keeps_results) {
    run_trials(run_each_step);
    for (int i = 0; i < RF_LEN(steps); i++)
        if (steps[i].changes < function_count / 8) fail_msg("%s is seldom tried", steps[i].name);
}

static void simplify_fully(void *context) {
    trial *t = context;
    const rf_func *func = function_of(t), *simple = rf_simplify(&t->arena, func);
    expect_same(t, "simplify", func, simple);
    for (int i = 0; i < RF_LEN(steps); i++)
        if (steps[i].run != rf_prune && steps[i].run(&t->arena, simple))
            fail_msg("%s still changes function %d", steps[i].name, (int)t->seed);
}

TEST(simplify_keeps_results_and_leaves_nothing_to_do) { run_trials(simplify_fully); }

static int straightened;

static void straighten(void *context) {
    trial *t = context;
    const rf_func *func = rf_simplify(&t->arena, function_of(t));
    if (!rf_traits_of(&t->arena, func).straightens) return;
    const rf_func *straight = rf_straighten(&t->arena, func);
    RF_EACH_INSTR (instr, &straight->body) assert_null(instr->body[0]);
    expect_same(t, "straighten", func, straight);
    straightened++;
}

TEST(straightening_keeps_results) {
    run_trials(straighten);
    assert_in_range(straightened, function_count / 8, function_count);
}

int main(int argc, char **argv) {
    if (argc > 1) function_count = (int)strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_keeps_results),
        cmocka_unit_test(simplify_keeps_results_and_leaves_nothing_to_do),
        cmocka_unit_test(straightening_keeps_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
