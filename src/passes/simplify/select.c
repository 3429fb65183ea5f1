// Runs both sides of a cheap branch and selects its results. No pure operation can fail, so this is
// always safe; it pays when the wasted work is less than that of diverging.
#include "passes/simplify/steps.h"

enum { BUDGET = 12, DEAR = BUDGET + 1 }; // In simple operations.

typedef struct {
    bool *chosen; // By id.
    bool found;
} selector;

static int cost_of_operation(const rf_instr *instr) {
    if (rf_ops[instr->op].effect != RF_PURE) return DEAR;
    switch (instr->op) {
    case RF_OP_DIV:
    case RF_OP_REM: return rf_is_integer(instr->type) && rf_ir_is_const(instr->args[1]) ? 3 : DEAR;
    case RF_OP_FMA:
    case RF_OP_FMIN:
    case RF_OP_FMAX:
    case RF_OP_FLOOR:
    case RF_OP_CEIL:
    case RF_OP_TRUNC:
    case RF_OP_RINT:
    case RF_OP_COPYSIGN: return 1;
    default: return rf_ops[instr->op].function ? DEAR : 1;
    }
}

static int cost_of_region(selector *s, const rf_region *region);

static int cost_of_construct(selector *s, const rf_instr *construct) {
    int cost = cost_of_region(s, construct->body[0]);
    if (construct->op != RF_OP_IF) return DEAR;
    cost += cost_of_region(s, construct->body[1]);
    for (int i = 0; i < construct->result_count; i++)
        if (construct->results[i]->lanes > 1) return DEAR; // A GPU cannot select vectors.
    if (cost > BUDGET) return DEAR;
    s->found = s->chosen[construct->id] = true;
    return cost + construct->result_count;
}

static int cost_of_region(selector *s, const rf_region *region) {
    int cost = 0;
    RF_EACH_INSTR (instr, region) {
        if (rf_is_exit_of(instr, region->owner)) break;
        cost += instr->body[0] ? cost_of_construct(s, instr) : cost_of_operation(instr);
        if (cost > DEAR) cost = DEAR;
    }
    return cost;
}

static bool is_truth(const rf_instr *value, bool truth) {
    return rf_ir_is_const(value) && value->bits == truth;
}

// The bool that an integer is known to hold, as C's comparisons and logical operators give.
static rf_instr *as_truth(rf_builder *b, rf_instr *value) {
    if (value->type == RF_BOOL) return value;
    if (!rf_is_integer(value->type)) return NULL;
    if (rf_ir_is_const(value) && value->bits <= 1) return rf_ir_cast(b, value, RF_BOOL);
    return value->op == RF_OP_CAST && value->args[0]->type == RF_BOOL ? value->args[0] : NULL;
}

static rf_instr *choose_truth(rf_builder *b, rf_instr *condition, rf_instr *yes, rf_instr *no) {
    if (is_truth(no, false) || no == condition) return rf_ir_op(b, AND, condition, yes);
    if (is_truth(yes, true) || yes == condition) return rf_ir_op(b, OR, condition, no);
    if (is_truth(yes, false)) return rf_ir_op(b, AND, rf_ir_op(b, NOT, condition), no);
    if (is_truth(no, true)) return rf_ir_op(b, OR, rf_ir_op(b, NOT, condition), yes);
    return rf_ir_op(b, SELECT, condition, yes, no);
}

static rf_instr *choose(rf_builder *b, rf_instr *condition, rf_instr *yes, rf_instr *no) {
    if (condition->op == RF_OP_NOT) return choose(b, condition->args[0], no, yes);
    rf_instr *yes_truth = as_truth(b, yes), *no_truth = as_truth(b, no);
    if (yes == no || !yes_truth || !no_truth) return rf_ir_op(b, SELECT, condition, yes, no);
    return rf_ir_cast(b, choose_truth(b, condition, yes_truth, no_truth), yes->type);
}

static bool speculate(rf_copier *c, const rf_instr *branch) {
    if (!((selector *)c->context)->chosen[branch->id]) return false;
    rf_instr **given[2];
    for (int side = 0; side < 2; side++) {
        RF_EACH_INSTR (instr, branch->body[side])
            if (instr->next) rf_copy_or_rewrite(c, instr);
        given[side] = rf_copied_args(c, branch->body[side]->last);
    }
    for (int i = 0; i < branch->result_count; i++)
        c->values[branch->results[i]->id] =
            choose(c->b, rf_copied(c, branch->args[0]), given[0][i], given[1][i]);
    return true;
}

rf_func *rf_select_branches(rf_arena *arena, const rf_func *func) {
    selector s = {.chosen = RF_NEW(arena, bool, (size_t)func->value_count)};
    cost_of_region(&s, &func->body);
    return s.found ? rf_rewrite(arena, func, speculate, &s) : NULL;
}
