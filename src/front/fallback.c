#include "front/fallback.h"

#include "base/error.h"
#include "front/walk.h"
#include "passes/outline.h"
#include "passes/passes.h"

static rf_fallback *find(const rf_fallbacks *all, const rf_stmt *construct) {
    for (int i = 0; i < all->chosen.count; i++)
        if (all->chosen.at[i].construct == construct) return &all->chosen.at[i];
    return NULL;
}

static _Noreturn void choose(rf_lowerer *l, const rf_stmt *construct, const char *reason) {
    RF_PUSH(l->findings->arena, l->fallbacks->chosen,
            (rf_fallback){.construct = construct, .reason = reason});
    rf_abandon(RF_ERR_COMPILE);
}

// ---- Entering

static bool may_take_long(rf_arena *arena, const rf_stmt *s) {
    rf_nodes nodes = rf_nodes_in(arena, s);
    for (int i = 0; i < nodes.statements.count; i++)
        if (nodes.statements.at[i]->kind == RF_STMT_LOOP) return true;
    for (int i = 0; i < nodes.expressions.count; i++)
        if (nodes.expressions.at[i]->kind == RF_EXPR_CALL) return true;
    return false;
}

static void add_warning(rf_lowerer *l, const rf_stmt *s, const char *reason) {
    rf_fallbacks *all = l->fallbacks;
    for (int i = 0; i < all->warnings.count; i++)
        if (all->warnings.at[i].construct == s) return;
    if (may_take_long(l->findings->arena, s))
        RF_PUSH(l->findings->arena, all->warnings, (rf_fallback){.construct = s, .reason = reason});
}

void rf_fallback_enter(rf_lowerer *l, const rf_stmt *s) {
    rf_threading *t = &l->threading;
    if (!l->fallbacks || !s->is_openmp) return;
    bool is_for_team = s->range && s->range->is_for_team;
    const rf_fallback *own = find(l->fallbacks, s);
    if (!own && is_for_team && !t->team) own = find(l->fallbacks, NULL);
    const char *reason = own ? own->reason : s->serial_reason;
    if (reason && !t->is_serial) add_warning(l, s, reason);
    t->is_serial |= own || (reason && s->range); // Sections may still hold parallel loops.
    if (!t->team && (s->range || s->starts_team)) t->team = s;
    rf_fallback *team = find(l->fallbacks, t->team);
    if (team)
        team->shares_work |= s->range ? is_for_team || t->team == s : s->serial_reason != NULL;
}

// ---- Causes

static bool can_fall_back(const rf_lowerer *l) {
    return l->threading.loop && !l->threading.stays_parallel;
}

static const char *state_reason(rf_lowerer *l, const char *name) {
    rf_text reason = {.arena = l->findings->arena};
    rf_text_printf(&reason,
                   "a thread keeps '%s' from trip to trip; declare it inside the loop, or use a "
                   "reduction",
                   name);
    return reason.data;
}

void rf_fallback_for_section(rf_lowerer *l) {
    if (can_fall_back(l))
        choose(l, l->threading.loop,
               "its critical section is more than updates such as `x += a`; keep the values in an "
               "array, and choose among them after the loop");
}

void rf_fallback_for_state(rf_lowerer *l, const char *name) {
    if (can_fall_back(l)) choose(l, l->threading.loop, state_reason(l, name));
}

rf_instr *rf_fallback_for_query(rf_lowerer *l, const rf_expr *call) {
    bool is_number = call->op == RF_OP_THREAD_ID;
    l->fallbacks->asks_team_size |= !is_number;
    if (call->op == RF_OP_BLOCK_COUNT) return rf_ir_int(&l->b, RF_I32, 1);
    if (l->threading.stays_parallel)
        rf_error_at(call->token, "each trip of this loop is a thread, so use the loop's counter");
    rf_fallback *team = find(l->fallbacks, l->threading.team);
    if (!team)
        choose(l, l->threading.team,
               "it asks for a thread's number or the count of threads; use a parallel loop, with "
               "its counter for seeds and a reduction for sums");
    if (is_number && team->construct) team->number = call->token;
    return rf_ir_int(&l->b, RF_I32, !is_number);
}

// ---- Numbers that a thread keeps

static bool is_state(const rf_thread_state *state, const rf_place *loop, const char *name) {
    return state->loop->place == loop && !strcmp(state->name, name);
}

void rf_fallback_note_state(rf_lowerer *l, const char *name) {
    if (!can_fall_back(l) || !name) return;
    rf_fallbacks *all = l->fallbacks;
    for (int i = 0; i < all->states.count; i++)
        if (is_state(&all->states.at[i], l->threading.loop->place, name)) return;
    RF_PUSH(l->findings->arena, all->states, (rf_thread_state){l->threading.loop, name});
}

typedef struct {
    rf_arena *arena;
    const rf_outline *outline;
    rf_section *section;
} trial;

static void build_section(void *context) {
    const trial *t = context;
    rf_variant_of(t->arena, t->outline, t->section, 0);
}

// Any other failure is met again, and reported, when the program runs.
static void try_section(rf_lowerer *l, trial t) {
    rf_status status = rf_attempt(build_section, &t);
    if (status == RF_OK) return;
    if (status != RF_ERR_COMPILE) rf_abandon(status);
    rf_failure_forget();
    for (int i = 0; t.section->unreduced && i < l->fallbacks->states.count; i++) {
        const rf_thread_state *state = &l->fallbacks->states.at[i];
        if (is_state(state, t.section->loops[0]->place, t.section->unreduced))
            choose(l, state->loop, state_reason(l, state->name));
    }
}

void rf_fallback_check_states(rf_lowerer *l, const rf_func *func) {
    if (!l->fallbacks->states.count || rf_needs_grid(func)) return;
    rf_arena *arena = l->findings->arena;
    const rf_holding *held = RF_NEW(arena, rf_holding, (size_t)func->objects.count);
    const rf_outline *outline = rf_outline_of(arena, rf_simplify(arena, func), held);
    for (int i = 0; i < outline->sections.count; i++)
        if (outline->sections.at[i]->depth)
            try_section(l, (trial){arena, outline, outline->sections.at[i]});
}

// ---- Reporting

void rf_fallback_report(const rf_fallbacks *all) {
    // Such a region counts on a certain number of threads, and one would do only its own share.
    for (int i = 0; i < all->chosen.count; i++)
        if (all->chosen.at[i].number && !all->chosen.at[i].shares_work && !all->asks_team_size)
            rf_error_at(all->chosen.at[i].number,
                        "this region would have one thread, but never asks how many it has; "
                        "divide the work by omp_get_num_threads, or use a parallel loop");
    for (int i = 0; i < all->warnings.count; i++) {
        const rf_stmt *s = all->warnings.at[i].construct;
        rf_warn("%s:%d: this %s runs in one thread, since %s", s->place->file, s->place->line,
                s->range ? "loop" : "region", all->warnings.at[i].reason);
    }
}
