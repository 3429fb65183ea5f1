// Questions about syntax trees. For jobs (see arena.h).
#ifndef RF_FRONT_WALK_H
#define RF_FRONT_WALK_H

#include "front/ast.h"

// Everything under a statement or an expression, itself included, in no particular order. Calls are
// not followed.
typedef struct {
    RF_LIST(const rf_stmt *) statements;
    RF_LIST(const rf_expr *) expressions;
} rf_nodes;
rf_nodes rf_nodes_in(rf_arena *arena, const rf_stmt *s);
rf_nodes rf_nodes_of(rf_arena *arena, const rf_expr *e);

// How a variable is used. A mention that is no access lets its memory be reached in other ways.
typedef struct {
    int mentions;
    int assignments; // To the variable itself.
    int accesses;    // To the numbers or structs that it holds or points to.
    int writes;      // Accesses that assign.
    int sums;        // Writes that are whole statements, and only add or subtract.
} rf_uses;
rf_uses rf_uses_of(const rf_nodes *nodes, const rf_variable *variable);

// Whether it assigns, prints or updates atomically, or if `counts_calls` calls a user's function.
bool rf_may_act(rf_arena *arena, const rf_expr *e, bool counts_calls);

const rf_expr *rf_uncast(const rf_expr *e);
// What an assignment stores, under the casts that do no more than storing it would.
const rf_expr *rf_stored_value(const rf_expr *assignment);
const rf_variable *rf_root_of(const rf_expr *e); // `a` in a[i].x or *(a + 1); may be NULL.
bool rf_same_expression(const rf_expr *a, const rf_expr *b); // And it has no effect.
const rf_stmt *rf_sole_statement(const rf_stmt *s);          // Under blocks with one item.

static inline rf_stmt *rf_last_item(const rf_stmt *block) {
    return block->items.at[block->items.count - 1];
}

// An assignment of the form `x op= operand`, `x = x op operand` or `x = operand op x`.
typedef struct {
    rf_op op;
    const rf_expr *operand;
    bool is_reversed;
} rf_advance;
bool rf_find_step(const rf_expr *e, rf_advance *out);

#endif
