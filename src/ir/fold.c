#include "ir/fold.h"

static const rf_instr *unsplat(const rf_instr *x) { return x->op == RF_OP_SPLAT ? x->args[0] : x; }

static bool equals(const rf_instr *x, int64_t value) {
    x = unsplat(x);
    return rf_ir_is_const(x) && x->bits == rf_scalar_from_int(x->type, value);
}

// The identity of floating sums: -0.0 + 0.0 is +0.0.
static bool is_negative_zero(const rf_instr *x) {
    x = unsplat(x);
    return rf_ir_is_const(x) && x->bits == rf_scalar_from_double(x->type, -0.0);
}

static rf_instr *fold_constants(rf_builder *b, rf_op op, rf_instr *const *args) {
    uint64_t bits[3];
    int arity = rf_ops[op].arity;
    for (int i = 0; i < arity; i++) {
        if (!rf_ir_is_const(args[i])) return NULL;
        bits[i] = args[i]->bits;
    }
    rf_dtype type = args[arity - 1]->type;
    return rf_ir_const(b, rf_ops[op].takes == RF_CLASS_COMPARED ? RF_BOOL : type,
                       rf_scalar_apply(op, type, bits));
}

// x op y, where y may be the identity or may absorb x.
static rf_instr *fold_right(rf_op op, rf_instr *x, rf_instr *y) {
    bool exact = !rf_is_float(x->type);
    switch (op) {
    case RF_OP_ADD: return (exact ? equals(y, 0) : is_negative_zero(y)) ? x : NULL;
    case RF_OP_XOR:
    case RF_OP_SHL:
    case RF_OP_SHR: return exact && equals(y, 0) ? x : NULL;
    case RF_OP_SUB: return equals(y, 0) ? x : NULL;
    case RF_OP_MUL: return equals(y, 1) ? x : exact && equals(y, 0) ? y : NULL;
    case RF_OP_DIV: return equals(y, 1) ? x : NULL;
    case RF_OP_AND: return x == y || equals(y, -1) ? x : equals(y, 0) ? y : NULL;
    case RF_OP_OR: return x == y || equals(y, 0) ? x : equals(y, -1) ? y : NULL;
    case RF_OP_MIN:
    case RF_OP_MAX: return x == y ? x : NULL;
    case RF_OP_NE: // C turns a truth value into an int and then tests it.
        return x->op == RF_OP_CAST && x->args[0]->type == RF_BOOL && equals(y, 0) ? x->args[0]
                                                                                  : NULL;
    default: return NULL;
    }
}

static bool commutes(rf_op op) {
    return op == RF_OP_ADD || op == RF_OP_MUL || op == RF_OP_AND || op == RF_OP_OR ||
           op == RF_OP_XOR;
}

static rf_instr *fold_select(rf_instr *condition, rf_instr *yes, rf_instr *no) {
    if (yes == no || equals(condition, 1)) return yes;
    if (equals(condition, 0)) return no;
    return yes->type == RF_BOOL && equals(yes, 1) && equals(no, 0) ? condition : NULL;
}

rf_instr *rf_ir_fold(rf_builder *b, rf_op op, rf_instr *const *args) {
    rf_instr *folded = fold_constants(b, op, args);
    if (folded) return folded;
    if (op == RF_OP_SELECT) return fold_select(args[0], args[1], args[2]);
    if (op == RF_OP_CHAIN) return equals(args[0], 0) || equals(args[1], 0) ? args[2] : NULL;
    if (op == RF_OP_NOT || op == RF_OP_NEG) return args[0]->op == op ? args[0]->args[0] : NULL;
    if (rf_ops[op].arity != 2) return NULL;
    if (op == RF_OP_POW && equals(args[1], 2)) return rf_ir_op(b, MUL, args[0], args[0]);
    folded = fold_right(op, args[0], args[1]);
    return folded || !commutes(op) ? folded : fold_right(op, args[1], args[0]);
}
