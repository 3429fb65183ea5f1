// A device has no clock, so omp_get_wtime gives NaN. That must reach nothing but messages.
#include "front/parse.h"
#include "front/walk.h"

typedef struct {
    rf_arena *arena;
    rf_nodes body;
    RF_LIST(const rf_variable *) timers; // The variables that hold times.
} flow;

static bool is_print(const rf_expr *e) {
    return e->kind == RF_EXPR_INTRINSIC && e->op == RF_OP_PRINT;
}

// NULL for a whole expression.
static const rf_expr *user_of(const flow *f, const rf_expr *e) {
    for (int i = 0; i < f->body.expressions.count; i++) {
        const rf_expr *user = f->body.expressions.at[i];
        if (user->a == e || user->b == e || user->c == e) return user;
        if (user->kind != RF_EXPR_CALL && user->kind != RF_EXPR_INTRINSIC) continue;
        for (int j = 0; j < user->argument_count; j++)
            if (user->arguments[j] == e) return user;
    }
    return NULL;
}

static bool add_timer(flow *f, const rf_variable *variable) {
    for (int i = 0; i < f->timers.count; i++)
        if (f->timers.at[i] == variable) return true;
    RF_PUSH(f->arena, f->timers, variable);
    return !variable->is_static && rf_is_float(variable->type->dtype);
}

static bool is_dropped_or_kept(flow *f, const rf_expr *whole) {
    for (int i = 0; i < f->body.statements.count; i++) {
        const rf_stmt *s = f->body.statements.at[i];
        if (s->kind == RF_STMT_EXPRESSION && s->value == whole) return true;
        if (s->kind == RF_STMT_DECLARATION && s->variable->initial.count &&
            s->variable->initial.at[0].value == whole)
            return add_timer(f, s->variable);
    }
    return false;
}

static bool is_harmless(flow *f, const rf_expr *time) {
    for (const rf_expr *user; (user = user_of(f, time)); time = user) {
        if (is_print(user) || (user->kind == RF_EXPR_CAST && user->type->kind == RF_C_VOID))
            return true;
        bool passes_on = user->kind == RF_EXPR_ASSIGN
                             ? user->a->kind == RF_EXPR_VARIABLE && add_timer(f, user->a->variable)
                             : user->kind == RF_EXPR_CAST || user->kind == RF_EXPR_OPERATION;
        if (!passes_on || !rf_is_float(user->type->dtype)) return false;
    }
    return is_dropped_or_kept(f, time);
}

// Follows the mentions of a timer or, given NULL, the readings of the clock.
static void follow(flow *f, const rf_variable *timer) {
    for (int i = 0; i < f->body.expressions.count; i++) {
        const rf_expr *e = f->body.expressions.at[i];
        bool is_time = timer ? e->kind == RF_EXPR_VARIABLE && e->variable == timer
                             : e->kind == RF_EXPR_INTRINSIC && e->intrinsic == RF_INTRINSIC_CLOCK;
        if (is_time && !is_harmless(f, e))
            rf_error_at(e->token, "a device has no clock, so a time from omp_get_wtime can only be "
                                  "kept in local variables and printed; time the call from the "
                                  "host");
    }
}

void rf_check_timers(rf_arena *arena, const rf_stmt *body) {
    flow f = {.arena = arena, .body = rf_nodes_in(arena, body)};
    follow(&f, NULL);
    for (int i = 0; i < f.timers.count; i++) follow(&f, f.timers.at[i]);
}
