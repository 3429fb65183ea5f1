// Conversions and arithmetic.
#include "front/typing.h"

#include "front/lower.h"

rf_expr *rf_typed_node(rf_parser *p, rf_expr_kind kind, const rf_token *at, const rf_ctype *type,
                       rf_expr *a, rf_expr *b) {
    rf_expr *e = RF_NEW(p->arena, rf_expr, 1);
    *e = (rf_expr){.kind = kind, .token = at, .type = type, .a = a, .b = b};
    return e;
}

static rf_expr *literal(rf_parser *p, const rf_token *at, const rf_ctype *type, uint64_t bits) {
    rf_expr *e = rf_typed_node(p, RF_EXPR_LITERAL, at, type, NULL, NULL);
    e->bits[0] = bits;
    return e;
}

rf_expr *rf_typed_integer(rf_parser *p, const rf_token *at, rf_ckind kind, int64_t value) {
    const rf_ctype *type = rf_basic_type(kind);
    return literal(p, at, type, rf_scalar_from_int(rf_part_type(type->dtype), value));
}

rf_expr *rf_typed_float(rf_parser *p, const rf_token *at, rf_ckind kind, double value) {
    const rf_ctype *type = rf_basic_type(kind);
    return literal(p, at, type, rf_scalar_from_double(rf_part_type(type->dtype), value));
}

rf_expr *rf_typed_variable(rf_parser *p, const rf_token *at, rf_variable *variable) {
    rf_expr *e = rf_typed_node(p, RF_EXPR_VARIABLE, at, variable->type, NULL, NULL);
    e->variable = variable;
    e->weak = variable->weak;
    return e;
}

rf_expr *rf_typed_string(rf_parser *p, const rf_token *at, const rf_ctype *unit, const void *bytes,
                         int64_t count) {
    rf_variable *variable = rf_parse_new_variable(p, at, rf_array_type(p->arena, at, unit, count));
    variable->is_static = variable->is_defined = true;
    variable->bytes = bytes;
    return rf_typed_variable(p, at, variable);
}

// The type that a bit-field's value is promoted to, or NULL if it is none or keeps its own.
static const rf_ctype *promoted_field(const rf_expr *e) {
    const rf_member *member = (e->kind == RF_EXPR_ASSIGN ? e->a : e)->member;
    if (!member || !member->bit_count || member->bit_count > 32) return NULL;
    bool fits_int = member->bit_count < 32 || rf_is_signed(e->type->dtype);
    return rf_basic_type(fits_int ? RF_C_INT : RF_C_UINT);
}

rf_expr *rf_typed_value(rf_parser *p, rf_expr *e) {
    if (e->kind == RF_EXPR_FUNCTION)
        rf_error_at(e->token, "devices have no function pointers; call the function by its name, "
                              "choosing it with if or switch");
    if (e->type->kind == RF_C_ARRAY)
        return rf_typed_node(p, RF_EXPR_ADDRESS, e->token,
                             rf_pointer_type(p->arena, e->token, e->type->base), e, NULL);
    if (promoted_field(e))
        return rf_typed_node(p, RF_EXPR_CAST, e->token, promoted_field(e), e, NULL);
    if (e->type->record) rf_require_storable(e->token, e->type);
    return e;
}

rf_expr *rf_typed_number(rf_parser *p, rf_expr *e) {
    e = rf_typed_value(p, e);
    if (!e->type->dtype) rf_error_at(e->token, "a number is needed here");
    return e;
}

static void check_conversion(const rf_expr *e, const rf_ctype *to) {
    const rf_ctype *from = e->type;
    if (to->kind == RF_C_VOID || (from->dtype && to->dtype)) return;
    if (from->kind == RF_C_POINTER && (to->kind == RF_C_POINTER || to->kind == RF_C_BOOL)) return;
    if (from->record && from->record == to->record) return;
    if (to->kind == RF_C_POINTER && rf_ctype_is_integer(from)) {
        double value;
        if (rf_constant_real(e, &value) && value == 0) return;
        rf_error_at(e->token, "on a device a number cannot become a pointer; keep an index");
    }
    if (from->kind == RF_C_POINTER && to->dtype)
        rf_error_at(e->token, "on a device a pointer cannot become a number; subtract two pointers "
                              "to get an index");
    rf_error_at(e->token, "this does not convert to the type that is needed here");
}

// Whether a weak integer is a constant that the type can hold, or one that it cannot.
typedef enum { NOT_CONSTANT, FITS, OVERFLOWS } fit;

static fit fit_of(const rf_expr *e, rf_dtype type) {
    uint64_t bits;
    rf_dtype own = e->type->dtype;
    if (!rf_constant_bits(e, &bits)) return NOT_CONSTANT;
    uint64_t held = rf_scalar_cast(bits, own, type);
    bool same_sign = (rf_scalar_to_double(own, bits) < 0) == (rf_scalar_to_double(type, held) < 0);
    return same_sign && rf_scalar_cast(held, type, own) == bits ? FITS : OVERFLOWS;
}

static rf_expr *convert(rf_parser *p, rf_expr *e, const rf_ctype *type, bool adopts) {
    e = rf_typed_value(p, e);
    check_conversion(e, type);
    if (e->type->kind == type->kind && type->kind != RF_C_POINTER && !e->weak) return e;
    // Converting the operands instead is exact, and lets the host convert a C number.
    if (e->weak && rf_is_float(type->dtype) && rf_is_float(e->type->dtype) &&
        e->kind == RF_EXPR_OPERATION && e->op == RF_OP_NEG)
        return rf_typed_operation(p, e->token, e->op, type, convert(p, e->a, type, adopts), NULL);
    if (e->weak && e->kind == RF_EXPR_CHOICE) {
        rf_expr *choice = rf_typed_node(p, e->kind, e->token, type, e->a, NULL);
        choice->b = convert(p, e->b, type, adopts);
        choice->c = convert(p, e->c, type, adopts);
        return choice;
    }
    if (adopts && e->weak && rf_is_integer(type->dtype) && type->dtype != e->type->dtype &&
        fit_of(e, type->dtype) == OVERFLOWS)
        rf_error_at(e->token,
                    "this number does not fit %s, the type that it meets; cast the other "
                    "operand to a wider type",
                    rf_dtype_name(type->dtype));
    rf_expr *cast = rf_typed_node(p, RF_EXPR_CAST, e->token, type, e, NULL);
    cast->adopts = adopts;
    return cast;
}

rf_expr *rf_typed_cast(rf_parser *p, rf_expr *e, const rf_ctype *type) {
    return convert(p, e, type, false);
}

rf_expr *rf_typed_condition(rf_parser *p, rf_expr *e) {
    return rf_typed_cast(p, e, rf_basic_type(RF_C_BOOL));
}

rf_expr *rf_typed_truth(rf_parser *p, rf_expr *e) {
    if (p->in_map) return e;
    return rf_typed_cast(p, e, rf_basic_type(p->in_condition ? RF_C_LLONG : RF_C_INT));
}

rf_expr *rf_typed_weak(rf_parser *p, rf_expr *e) {
    rf_dtype type = e->type->dtype;
    if (!p->in_map || !type) return e;
    if (rf_is_complex(type))
        type = RF_C128;
    else if (rf_is_float(type))
        type = RF_F64;
    else if (type != RF_BOOL && type != RF_U64)
        type = RF_I64;
    if (type != e->type->dtype) e = rf_typed_cast(p, e, rf_ctype_of(type));
    e->weak = true;
    return e;
}

static rf_expr *weak_if(rf_parser *p, bool weak, rf_expr *e) {
    return weak ? rf_typed_weak(p, e) : e;
}

// Converts an operand to the type of its operation.
static rf_expr *promote(rf_parser *p, rf_expr *e, const rf_ctype *type) {
    return convert(p, e, type, true);
}

static const rf_ctype *common_type(const rf_parser *p, const rf_expr *a, const rf_expr *b) {
    if (!p->in_map) return rf_usual_conversion(a->type, b->type);
    if (a->weak && b->weak && a->type->dtype == RF_I64 && b->type->dtype == RF_U64) return b->type;
    return rf_ctype_of(rf_promote_operands((rf_operand_type){a->type->dtype, a->weak},
                                           (rf_operand_type){b->type->dtype, b->weak})
                           .type);
}

rf_expr *rf_typed_operation(rf_parser *p, const rf_token *at, rf_op op, const rf_ctype *type,
                            rf_expr *a, rf_expr *b) {
    rf_expr *e = rf_typed_node(p, RF_EXPR_OPERATION, at, type, a, b);
    e->op = op;
    return e;
}

// Where NumPy has no such operation on bools, they count as its smallest integers.
static const rf_ctype *counting_type(const rf_ctype *type, bool weak) {
    return type->dtype != RF_BOOL ? type : rf_ctype_of(weak ? RF_I64 : RF_I8);
}

rf_expr *rf_typed_unary(rf_parser *p, const rf_token *at, rf_expr *a) {
    bool weak = a->weak;
    if (rf_token_is(at, "!")) {
        a = rf_typed_condition(p, a);
        a = rf_typed_operation(p, at, RF_OP_NOT, a->type, a, NULL);
        return weak_if(p, weak, rf_typed_truth(p, a));
    }
    a = rf_typed_number(p, a);
    if (!p->in_map) a = rf_typed_cast(p, a, rf_integer_promotion(a->type));
    if (rf_token_is(at, "+")) return a;
    rf_op op = rf_token_is(at, "-") ? RF_OP_NEG : RF_OP_NOT;
    if (op == RF_OP_NOT && rf_is_float(a->type->dtype)) rf_error_at(at, "'~' needs an integer");
    if (op == RF_OP_NEG && a->type->dtype == RF_BOOL)
        a = rf_typed_cast(p, a, counting_type(a->type, weak));
    return weak_if(p, weak, rf_typed_operation(p, at, op, a->type, a, NULL));
}

// |z| against a moderate constant needs no root: where the squares overflow or vanish, the answer
// is the same.
static void compare_squares(rf_parser *p, rf_expr **modulus, rf_expr **bound) {
    const rf_expr *e = *modulus;
    if (e->kind == RF_EXPR_CAST && e->type->dtype == RF_F64) e = e->a;
    double limit;
    if (e->kind != RF_EXPR_MODULUS || !rf_constant_real(*bound, &limit)) return;
    // An inexact square would misplace a number that lies on the circle.
    if (!(limit > 0x1p-40 && limit < 0x1p40) || (float)limit != limit ||
        (e->type->dtype == RF_F32 && (float)(limit * limit) != limit * limit))
        return;
    *modulus = rf_typed_node(p, RF_EXPR_NORM, e->token, e->type, e->a, NULL);
    *bound = rf_typed_float(p, e->token, e->type->kind, limit * limit);
}

// NumPy compares integers by value, even where no type holds both.
static bool compares_widely(const rf_parser *p, const rf_expr *a, const rf_expr *b,
                            const rf_ctype *common) {
    if (!p->in_map || !rf_is_integer(a->type->dtype) || !rf_is_integer(b->type->dtype))
        return false;
    return !rf_is_integer(common->dtype) || (a->weak && fit_of(a, common->dtype) != FITS) ||
           (b->weak && fit_of(b, common->dtype) != FITS);
}

static rf_expr *widen(rf_parser *p, rf_expr *e) {
    return rf_typed_cast(p, e, rf_ctype_of(e->type->dtype == RF_U64 ? RF_U64 : RF_I64));
}

static rf_expr *compare(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b) {
    const rf_ctype *type = common_type(p, a, b);
    if (compares_widely(p, a, b, type))
        a = widen(p, a), b = widen(p, b);
    else
        a = promote(p, a, type), b = promote(p, b, type);
    if (op == RF_OP_LT || op == RF_OP_LE) {
        if (rf_is_complex(type->dtype))
            rf_error_at(at, "complex numbers have no order; compare cabs or creal of them");
        compare_squares(p, &a, &b);
        compare_squares(p, &b, &a);
    }
    return rf_typed_truth(p, rf_typed_operation(p, at, op, rf_basic_type(RF_C_BOOL), a, b));
}

// A real operand of a complex operation stays real, which saves work and keeps infinities.
static rf_expr *promote_in_domain(rf_parser *p, rf_expr *e, const rf_ctype *type) {
    return promote(p, e, rf_is_complex(e->type->dtype) ? type : rf_real_type(type));
}

static rf_expr *compute(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b) {
    bool shifts = op == RF_OP_SHL || op == RF_OP_SHR, weak = a->weak && b->weak;
    const rf_ctype *type = common_type(p, a, b);
    if (rf_ops[op].takes != RF_CLASS_NUMBER && !rf_ctype_is_integer(type))
        rf_error_at(at, "'%.*s' needs integers, not %s; %s", RF_SPELLING(at),
                    rf_dtype_name(type->dtype), op == RF_OP_REM ? "use fmod" : "cast its operands");
    if (shifts && !p->in_map) type = rf_integer_promotion(a->type);
    if (rf_ops[op].takes != RF_CLASS_BITS && (weak || (op != RF_OP_ADD && op != RF_OP_MUL)))
        type = counting_type(type, weak);
    if (op == RF_OP_DIV && rf_is_complex(b->type->dtype))
        return rf_builtin_divide(p, at, type, a, b);
    return rf_typed_operation(p, at, op, type, promote_in_domain(p, a, type),
                              promote_in_domain(p, b, type));
}

rf_expr *rf_typed_binary(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b) {
    a = rf_typed_value(p, a), b = rf_typed_value(p, b);
    if (a->type->kind == RF_C_POINTER || b->type->kind == RF_C_POINTER)
        return rf_typed_pointer_binary(p, at, op, a, b);
    a = rf_typed_number(p, a), b = rf_typed_number(p, b);
    bool compares = rf_ops[op].takes == RF_CLASS_COMPARED;
    return weak_if(p, a->weak && b->weak, (compares ? compare : compute)(p, at, op, a, b));
}

rf_expr *rf_typed_logical(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b) {
    rf_expr *decided = rf_typed_integer(p, at, RF_C_BOOL, op == RF_OP_OR);
    rf_expr *rest = rf_typed_condition(p, b);
    rf_expr *e = rf_typed_node(p, RF_EXPR_CHOICE, at, rest->type, rf_typed_condition(p, a), NULL);
    e->b = op == RF_OP_OR ? decided : rest;
    e->c = op == RF_OP_OR ? rest : decided;
    return rf_typed_truth(p, e);
}

rf_expr *rf_typed_choice(rf_parser *p, const rf_token *at, rf_expr *a, rf_expr *b, rf_expr *c) {
    b = rf_typed_value(p, b), c = rf_typed_value(p, c);
    const rf_ctype *type = c->type->kind == RF_C_VOID ? c->type : b->type;
    if (b->type->dtype && c->type->dtype)
        type = common_type(p, b, c);
    else if (b->type->kind == RF_C_POINTER || c->type->kind == RF_C_POINTER)
        type = rf_typed_common_pointer(at, b, c);
    rf_expr *e = rf_typed_node(p, RF_EXPR_CHOICE, at, type, rf_typed_condition(p, a), NULL);
    e->weak = b->weak && c->weak;
    e->b = e->weak && b->type->dtype == type->dtype ? b : promote(p, b, type);
    e->c = e->weak && c->type->dtype == type->dtype ? c : promote(p, c, type);
    return e;
}

rf_expr *rf_typed_comma(rf_parser *p, rf_expr *a, rf_expr *b) {
    return rf_typed_node(p, RF_EXPR_COMMA, b->token, b->type, a, b);
}
