// Tests that the trips of a loop keep to their own elements.
#include "base/error.h"
#include "front/independence.h"
#include "front/walk.h"

static rf_instr *long_value(rf_lowerer *l, const rf_expr *e) {
    return rf_ir_cast(&l->b, rf_lower_real(l, e), RF_I64);
}

// How far apart a term's values lie, and how far it can move in all.
typedef struct {
    rf_instr *stride, *span, *is_fixed;
} reach;

static reach reach_of(rf_lowerer *l, const rf_index_term *term, rf_instr *distance) {
    rf_builder *b = &l->b;
    rf_instr *stride = rf_ir_int(b, RF_I64, 1), *count = rf_ir_cast(b, distance, RF_I64);
    for (int i = 0; i < term->factors.count; i++)
        stride = rf_ir_op(b, MUL, stride, long_value(l, term->factors.at[i]));
    stride = rf_ir_op(b, MAX, stride, rf_ir_op(b, NEG, stride));
    if (term->first) {
        rf_instr *first = long_value(l, term->first);
        count = rf_ir_op(b, SUB, long_value(l, term->bound), first);
    }
    rf_instr *steps = rf_ir_op(b, SUB, count, rf_ir_int(b, RF_I64, !term->includes_bound));
    rf_instr *zero = rf_ir_int(b, RF_I64, 0);
    return (reach){stride, rf_ir_op(b, MUL, stride, rf_ir_op(b, MAX, steps, zero)),
                   rf_ir_op(b, LE, steps, zero)};
}

// As with the digits of a number, each stride must pass what the lesser ones span together.
static rf_instr *never_repeats(rf_lowerer *l, const rf_subscript *subscript, rf_instr *distance) {
    rf_builder *b = &l->b;
    reach *terms = RF_NEW(b->arena, reach, (size_t)subscript->count);
    for (int i = 0; i < subscript->count; i++) terms[i] = reach_of(l, &subscript->at[i], distance);
    rf_instr *holds = rf_ir_int(b, RF_BOOL, true), *zero = rf_ir_int(b, RF_I64, 0);
    for (int i = 0; i < subscript->count; i++) {
        rf_instr *below = zero;
        for (int j = 0; j < subscript->count; j++) {
            if (j == i) continue;
            rf_instr *is_lesser = rf_ir_op(b, LE, terms[j].stride, terms[i].stride);
            below = rf_ir_op(b, ADD, below, rf_ir_op(b, SELECT, is_lesser, terms[j].span, zero));
        }
        rf_instr *passes = rf_ir_op(b, LT, below, terms[i].stride);
        if (subscript->count > 1) // A counter with one value needs no room.
            passes = rf_ir_op(b, OR, passes, terms[i].is_fixed);
        holds = rf_ir_op(b, AND, holds, passes);
    }
    return holds;
}

static void parse_body(void *function) { rf_parse_body(function); }

// Adds the file's arrays that the functions name. False if they may write one.
static bool add_arrays_of_callees(rf_arena *arena, rf_exprs calls, rf_exprs *arrays) {
    rf_dict seen = {0};
    calls.room = calls.count; // So that it is copied.
    for (int i = 0; i < calls.count; i++) {
        rf_function *function = calls.at[i]->function;
        if (function->is_shipped || !function->definition ||
            rf_dict_get(&seen, &function, sizeof(rf_function *)))
            continue;
        rf_dict_set(&seen, arena, &function, sizeof(rf_function *), function);
        rf_status status = rf_attempt(parse_body, function);
        if (status != RF_OK && status != RF_ERR_COMPILE) rf_abandon(status);
        if (status != RF_OK) { // It is reported if the call is ever reached.
            rf_failure_forget();
            continue;
        }
        rf_nodes body = rf_nodes_in(arena, function->body);
        for (int j = 0; j < body.expressions.count; j++) {
            const rf_expr *e = body.expressions.at[j];
            if (e->kind == RF_EXPR_CALL) RF_PUSH(arena, calls, e);
            if (e->kind != RF_EXPR_VARIABLE || e->type->dtype || !rf_is_state(e->variable))
                continue;
            rf_uses uses = rf_uses_of(&body, e->variable);
            if (uses.writes || (e->type->base && uses.accesses < uses.mentions)) return false;
            if (e->type->base) RF_PUSH(arena, *arrays, e);
        }
    }
    return true;
}

static rf_instr *block_of(rf_lowerer *l, const rf_variable *array) {
    rf_expr name = {.kind = RF_EXPR_VARIABLE,
                    .token = array->token,
                    .type = array->type,
                    .variable = (rf_variable *)array};
    return array->type->kind == RF_C_POINTER ? rf_lower_variable(l, &name).address.which
                                             : rf_lower_variable_address(l, &name).which;
}

static bool is_proved(const rf_lowerer *l, const rf_written *written) {
    const rf_footprint *outer = l->threading.proved;
    for (int i = 0; outer && i < outer->written.count; i++)
        if (outer->written.at[i].element == written->element) return true;
    return false;
}

rf_instr *rf_lower_independence(rf_lowerer *l, const rf_footprint *footprint, rf_instr *distance) {
    rf_builder *b = &l->b;
    rf_exprs arrays = footprint->arrays;
    arrays.room = arrays.count;
    rf_instr *holds =
        rf_ir_int(b, RF_BOOL, add_arrays_of_callees(b->arena, footprint->calls, &arrays));
    for (int i = 0; i < footprint->written.count; i++) {
        const rf_written *written = &footprint->written.at[i];
        if (is_proved(l, written)) continue;
        for (int j = 0; j < written->subscripts.count; j++)
            holds = rf_ir_op(b, AND, holds, never_repeats(l, &written->subscripts.at[j], distance));
        const rf_variable *own = rf_root_of(written->element);
        rf_instr *block = block_of(l, own);
        for (int j = 0; j < arrays.count; j++)
            if (arrays.at[j]->variable != own || j >= footprint->arrays.count)
                holds = rf_ir_op(b, AND, holds,
                                 rf_ir_op(b, NE, block, block_of(l, arrays.at[j]->variable)));
    }
    return holds;
}
