// Repeats the steps of steps.h until none finds anything to do.
#include "passes/passes.h"
#include "passes/simplify/steps.h"

// Every round gives a correct function, so stopping early costs only quality.
enum { MOST_ROUNDS = 32 };

typedef struct {
    rf_arena *result_arena;
    rf_arena held, spare; // `func` is in the first; the next step works in the second.
    const rf_func *func;
    rf_func *result;
} job;

static bool apply(job *j, rf_func *(*step)(rf_arena *, const rf_func *)) {
    const rf_func *changed = step(&j->spare, j->func);
    if (changed) {
        rf_arena old = j->held;
        j->held = j->spare;
        j->spare = old;
        j->func = changed;
    }
    rf_arena_free(&j->spare);
    return changed;
}

static bool tidy(job *j) {
    bool changed = apply(j, rf_promote_objects) && apply(j, rf_prune);
    changed |= apply(j, rf_settle_values);
    changed |= apply(j, rf_flatten_blocks);
    changed |= apply(j, rf_select_branches);
    changed |= apply(j, rf_count_loops);
    return changed && apply(j, rf_prune);
}

static void simplify(void *context) {
    job *j = context;
    apply(j, rf_return_once);
    for (int round = 0; round < MOST_ROUNDS; round++)
        if (!tidy(j) && !apply(j, rf_unroll_loops)) break;
    j->result = rf_prune(j->result_arena, j->func);
}

rf_func *rf_simplify(rf_arena *arena, const rf_func *func) {
    job j = {.result_arena = arena, .func = func};
    rf_status status = rf_attempt(simplify, &j);
    rf_arena_free(&j.held);
    rf_arena_free(&j.spare);
    if (status != RF_OK) rf_abandon(status);
    return j.result;
}
