// Fuses multiplication and addition. A product with several consumers is left alone, since they
// would otherwise see different roundings of it.
#include "passes/flow.h"
#include "passes/passes.h"

static void count_uses(const rf_instr *instr, void *uses) {
    for (int i = 0; i < instr->arg_count; i++) ((int *)uses)[instr->args[i]->id]++;
}

// x + x is the product 2 * x, which is how the square of a complex number comes out.
static bool is_doubling(const rf_instr *value) {
    return value->op == RF_OP_ADD && value->args[0] == value->args[1];
}

static bool fuse(rf_copier *c, const rf_instr *sum) {
    if ((sum->op != RF_OP_ADD && sum->op != RF_OP_SUB) || !rf_is_float(sum->type)) return false;
    const int *uses = c->context;
    for (int side = 0; side < 2; side++) {
        const rf_instr *product = sum->args[side];
        if (uses[product->id] != 1 || (product->op != RF_OP_MUL && !is_doubling(product))) continue;
        rf_builder *b = c->b;
        rf_instr *x = rf_copied(c, product->args[0]), *y = rf_copied(c, product->args[1]);
        rf_instr *addend = rf_copied(c, sum->args[!side]);
        if (is_doubling(product)) y = rf_ir_int(b, sum->type, 2);
        if (sum->op == RF_OP_SUB) {
            rf_instr **negated = side == 0 ? &addend : rf_ir_is_const(y) ? &y : &x;
            *negated = rf_ir_op(b, NEG, *negated);
        }
        c->values[sum->id] = rf_ir_op(b, FMA, x, y, addend);
        return true;
    }
    return false;
}

rf_func *rf_contract(rf_arena *arena, const rf_func *func) {
    int *uses = RF_NEW(arena, int, (size_t)func->value_count);
    rf_ir_walk(&func->body, count_uses, uses);
    return rf_prune(arena, rf_rewrite(arena, func, fuse, uses));
}
