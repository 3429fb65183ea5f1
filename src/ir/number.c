#include "ir/number.h"

#include <assert.h>

static rf_number real_number(rf_instr *value) { return (rf_number){value->type, {value}}; }

rf_number rf_number_param(rf_builder *b, rf_dtype type) {
    rf_number x = {.type = type};
    for (int p = 0; p < rf_part_count(type); p++) x.part[p] = rf_ir_param(b, rf_part_type(type));
    return x;
}

rf_number rf_number_const(rf_builder *b, rf_dtype type, double real) {
    return rf_number_cast(b, real_number(rf_ir_float(b, RF_F64, real)), type);
}

rf_number rf_number_cast(rf_builder *b, rf_number x, rf_dtype type) {
    rf_dtype part = rf_part_type(type);
    rf_instr *real = rf_ir_cast(b, x.part[0], part);
    if (rf_is_complex(type)) {
        rf_instr *imaginary =
            rf_is_complex(x.type) ? rf_ir_cast(b, x.part[1], part) : rf_ir_int(b, part, 0);
        return (rf_number){type, {real, imaginary}};
    }
    if (type == RF_BOOL && rf_is_complex(x.type))
        real = rf_ir_op(b, OR, real, rf_ir_cast(b, x.part[1], RF_BOOL));
    return real_number(real);
}

static rf_instr *apply_to_part(rf_builder *b, rf_op op, const rf_number *args, int part) {
    rf_instr *parts[3] = {0};
    for (int i = 0; i < rf_ops[op].arity; i++)
        parts[i] = args[i].part[rf_is_complex(args[i].type) ? part : 0];
    return rf_ir_apply(b, op, parts);
}

static rf_number apply_complex(rf_builder *b, rf_op op, rf_dtype type, const rf_number *args) {
    if (op == RF_OP_MUL) {
        rf_instr *const *x = args[0].part, *const *y = args[1].part;
        rf_instr *rr = rf_ir_op(b, MUL, x[0], y[0]), *ii = rf_ir_op(b, MUL, x[1], y[1]);
        rf_instr *ri = rf_ir_op(b, MUL, x[0], y[1]), *ir = rf_ir_op(b, MUL, y[0], x[1]);
        rf_instr *real = rf_ir_op(b, SUB, rr, ii);
        return (rf_number){type, {real, rf_ir_op(b, ADD, ri, ir)}};
    }
    rf_instr *real = apply_to_part(b, op, args, 0), *imaginary = apply_to_part(b, op, args, 1);
    if (op == RF_OP_EQ) return real_number(rf_ir_op(b, AND, real, imaginary));
    if (op == RF_OP_NE) return real_number(rf_ir_op(b, OR, real, imaginary));
    assert(op == RF_OP_ADD || op == RF_OP_SUB || op == RF_OP_NEG || op == RF_OP_SELECT);
    return (rf_number){type, {real, imaginary}};
}

rf_number rf_number_apply(rf_builder *b, rf_op op, const rf_number *args) {
    int arity = rf_ops[op].arity;
    rf_dtype type = args[arity - 1].type;
    if (rf_is_complex(type)) return apply_complex(b, op, type, args);
    if (rf_is_half(type) && op != RF_OP_SELECT) {
        rf_number wide[3] = {0};
        for (int i = 0; i < arity; i++) wide[i] = rf_number_cast(b, args[i], RF_F32);
        rf_number result = rf_number_apply(b, op, wide);
        return result.type == RF_BOOL ? result : rf_number_cast(b, result, type);
    }
    if (type == RF_BOOL && (op == RF_OP_ADD || op == RF_OP_MAX)) op = RF_OP_OR;
    if (type == RF_BOOL && (op == RF_OP_MUL || op == RF_OP_MIN)) op = RF_OP_AND;
    return real_number(apply_to_part(b, op, args, 0));
}

rf_instr *rf_real_apply(rf_builder *b, rf_op op, rf_instr *x, rf_instr *y) {
    return rf_number_apply(b, op, (rf_number[3]){{x->type, {x}}, {y->type, {y}}}).part[0];
}

rf_instr *rf_bits_of(rf_builder *b, rf_instr *x) {
    rf_dtype type = rf_integer_type(rf_dtype_size(x->type), false);
    return (x->type == RF_BOOL ? rf_ir_cast : rf_ir_bitcast)(b, x, type);
}

rf_instr *rf_fold_vector(rf_builder *b, rf_op op, rf_instr *x) {
    for (int half = x->lanes / 2; half > 0; half /= 2) {
        rf_instr *low = rf_ir_pick(b, x, 0, 1, half);
        x = rf_real_apply(b, op, low, rf_ir_pick(b, x, half, 1, half));
    }
    return x;
}

rf_instr *rf_updated(rf_builder *b, rf_op atomic, rf_instr *present, rf_instr *const *operands) {
    if (atomic == RF_OP_ATOMIC_EXCHANGE) return operands[0];
    if (atomic != RF_OP_ATOMIC_CAS)
        return rf_real_apply(b, rf_atomic_arithmetic(atomic), present, operands[0]);
    rf_instr *expected = rf_bits_of(b, operands[1]);
    return rf_ir_op(b, SELECT, rf_ir_op(b, EQ, rf_bits_of(b, present), expected), operands[0],
                    present);
}
