// OpenACC's `kernels` does not promise that a loop's trips are independent, so it is parallel only
// where they plainly are.
#include "front/parse.h"
#include "front/walk.h"

// Whether an element is chosen by the counter, through nothing that could map two trips to one.
static bool follows_counter(rf_arena *arena, const rf_expr *element, const rf_variable *counter) {
    rf_nodes nodes = rf_nodes_of(arena, element);
    int others = 0, products = 0;
    for (int i = 0; i < nodes.expressions.count; i++) {
        const rf_expr *e = nodes.expressions.at[i];
        if (e->kind == RF_EXPR_DEREFERENCE && e->type->dtype && e != element) return false;
        if (e->kind == RF_EXPR_CALL || e->kind == RF_EXPR_CHOICE) return false;
        if (e->kind == RF_EXPR_OPERATION && e->op != RF_OP_ADD && e->op != RF_OP_SUB &&
            e->op != RF_OP_MUL)
            return false;
        others += e->kind == RF_EXPR_VARIABLE && e->type->dtype && e->variable != counter;
        products += e->kind == RF_EXPR_OPERATION && e->op == RF_OP_MUL;
    }
    return rf_uses_of(&nodes, counter).mentions == 1 && others <= 2 * (products - 1);
}

static bool is_declared_in(const rf_nodes *nodes, const rf_variable *variable) {
    for (int i = 0; i < nodes->statements.count; i++)
        if (nodes->statements.at[i]->variable == variable) return true;
    return false;
}

// Whether each trip keeps to its own element of the array that `target` is in.
static bool is_own_element(rf_arena *arena, const rf_nodes *body, const rf_expr *target,
                           const rf_variable *counter) {
    const rf_variable *array = rf_root_of(target);
    if (!array) return false;
    if (is_declared_in(body, array)) return array->type->kind != RF_C_POINTER;
    int alike = 0;
    for (int i = 0; i < body->expressions.count; i++) {
        const rf_expr *e = body->expressions.at[i];
        alike += e->kind == RF_EXPR_DEREFERENCE && rf_same_expression(e, target);
    }
    return alike == rf_uses_of(body, array).mentions && follows_counter(arena, target, counter);
}

bool rf_seems_independent(rf_arena *arena, const rf_stmt *loop, const rf_clauses *clauses) {
    if (!loop->step || loop->step->kind != RF_EXPR_ASSIGN) return false;
    rf_nodes body = rf_nodes_in(arena, loop->body);
    for (int i = 0; i < body.expressions.count; i++) {
        const rf_expr *e = body.expressions.at[i];
        for (int j = 0; e->kind == RF_EXPR_CALL && j < e->argument_count; j++)
            if (e->arguments[j]->type->base && !e->arguments[j]->type->base->is_const) return false;
        if (e->kind != RF_EXPR_ASSIGN) continue;
        for (e = e->a; e->kind == RF_EXPR_MEMBER;) e = e->a;
        if (e->kind == RF_EXPR_DEREFERENCE && rf_find_clause(clauses, rf_root_of(e)) < 0 &&
            !is_own_element(arena, &body, e, rf_root_of(loop->step->a)))
            return false;
    }
    return true;
}
