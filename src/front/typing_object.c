// Expressions that reach objects: pointers, members, assignments and calls.
#include "front/typing.h"

rf_expr *rf_typed_size(rf_parser *p, const rf_token *at, const rf_ctype *type, int64_t unit) {
    if (!rf_has_variable_size(type)) {
        int64_t bytes = type->kind == RF_C_VOID ? 1 : rf_size_in_bytes(type);
        if (!bytes) rf_require_storable(at, type);
        return rf_typed_integer(p, at, RF_C_LONG, bytes / unit);
    }
    rf_expr *count = type->extent ? rf_typed_variable(p, at, type->extent)
                                  : rf_typed_integer(p, at, RF_C_LONG, type->count);
    return rf_typed_operation(p, at, RF_OP_MUL, count->type, count,
                              rf_typed_size(p, at, type->base, unit));
}

// Checks that e is an object, which must now be kept in memory.
static void require_object(const rf_token *at, const rf_expr *e, bool writes) {
    while (e->kind == RF_EXPR_MEMBER) e = e->a;
    if (e->kind == RF_EXPR_DEREFERENCE) return;
    if (e->kind != RF_EXPR_VARIABLE && e->kind != RF_EXPR_COMPOUND)
        rf_error_at(at, "'%.*s' needs a variable, an element or a member", RF_SPELLING(at));
    if (writes && e->variable->is_operand)
        rf_error_at(at, "an expression cannot change its operand '%s'; to compare, write ==",
                    e->variable->name);
    e->variable->needs_storage = true;
}

rf_expr *rf_typed_address(rf_parser *p, const rf_token *at, rf_expr *a) {
    if (a->kind == RF_EXPR_FUNCTION) return a;
    require_object(at, a, false);
    if (a->member && a->member->bit_count) rf_error_at(at, "a bit-field has no address");
    return rf_typed_node(p, RF_EXPR_ADDRESS, at, rf_pointer_type(p->arena, at, a->type), a, NULL);
}

rf_expr *rf_typed_dereference(rf_parser *p, const rf_token *at, rf_expr *a) {
    if (a->kind == RF_EXPR_FUNCTION) return a;
    a = rf_typed_value(p, a);
    if (a->type->kind != RF_C_POINTER)
        rf_error_at(at, "'%.*s' needs a pointer or a C array%s", RF_SPELLING(at),
                    p->in_map ? "; an operand stands for one element, so slice it beforehand" : "");
    if (a->type->base->kind != RF_C_ARRAY) rf_require_storable(at, a->type->base);
    return rf_typed_node(p, RF_EXPR_DEREFERENCE, at, a->type->base, a, NULL);
}

static rf_expr *select_member(rf_parser *p, const rf_token *at, rf_expr *a,
                              const rf_member *member) {
    const rf_ctype *type = member->type;
    if (a->type->is_const) type = rf_qualify(p->arena, type, true);
    rf_expr *e = rf_typed_node(p, RF_EXPR_MEMBER, at, type, a, NULL);
    e->member = member;
    return e;
}

rf_expr *rf_typed_member(rf_parser *p, const rf_token *name, rf_expr *a) {
    if (!a->type->record) rf_error_at(name, "only a struct or union has members");
    rf_require_storable(name, a->type);
    do {
        const rf_member *member = rf_record_find(a->type->record, name);
        if (!member) rf_error_at(name, "there is no member '%.*s'", RF_SPELLING(name));
        a = select_member(p, name, a, member);
    } while (!a->member->name);
    return a;
}

rf_expr *rf_typed_part(rf_parser *p, const rf_token *at, rf_expr *a, bool imaginary) {
    a = rf_typed_number(p, a);
    if (!rf_is_complex(a->type->dtype)) {
        if (!imaginary) return a;
        rf_expr *zero = rf_typed_integer(p, at, a->type->kind, 0);
        return rf_typed_node(p, RF_EXPR_COMMA, at, zero->type, a, zero);
    }
    rf_member *part = RF_NEW(p->arena, rf_member, 1);
    part->type = rf_ctype_of(rf_part_type(a->type->dtype));
    part->offset = imaginary ? rf_size_in_bytes(part->type) : 0;
    rf_expr *e = select_member(p, at, a, part);
    e->weak = a->weak;
    return e;
}

static bool is_null(const rf_expr *e) {
    return e->type->dtype || (e->kind == RF_EXPR_CAST && e->a->type->dtype);
}

const rf_ctype *rf_typed_common_pointer(const rf_token *at, const rf_expr *a, const rf_expr *b) {
    if (!rf_ctype_is_scalar(a->type) || !rf_ctype_is_scalar(b->type))
        rf_error_at(at, "these operands do not go together");
    if (is_null(a) && b->type->kind == RF_C_POINTER) return b->type;
    return !is_null(b) && b->type->base->kind == RF_C_VOID ? b->type : a->type;
}

static rf_expr *stride_of(rf_parser *p, const rf_token *at, const rf_expr *pointer) {
    return rf_typed_size(p, at, pointer->type->base, rf_alignment(pointer->type->base));
}

rf_expr *rf_typed_pointer_binary(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a,
                                 rf_expr *b) {
    const rf_ctype *index = rf_basic_type(RF_C_LONG);
    if (rf_ops[op].takes == RF_CLASS_COMPARED) {
        const rf_ctype *type = rf_typed_common_pointer(at, a, b);
        a = rf_typed_cast(p, a, type), b = rf_typed_cast(p, b, type);
        return rf_typed_truth(p, rf_typed_operation(p, at, op, rf_basic_type(RF_C_BOOL), a, b));
    }
    if (op == RF_OP_ADD && a->type->kind != RF_C_POINTER)
        return rf_typed_pointer_binary(p, at, op, b, a);
    if (op == RF_OP_SUB && a->type->kind == b->type->kind) {
        rf_expr *distance =
            rf_typed_node(p, RF_EXPR_DISTANCE, at, index, a, rf_typed_cast(p, b, a->type));
        return rf_typed_operation(p, at, RF_OP_DIV, index, distance, stride_of(p, at, a));
    }
    if ((op != RF_OP_ADD && op != RF_OP_SUB) || !rf_ctype_is_integer(b->type))
        rf_error_at(at, "a pointer or array can only be indexed or moved, and by an integer");
    b = rf_typed_operation(p, at, RF_OP_MUL, index, rf_typed_cast(p, b, index),
                           stride_of(p, at, a));
    if (op == RF_OP_SUB) b = rf_typed_operation(p, at, RF_OP_NEG, index, b, NULL);
    return rf_typed_node(p, RF_EXPR_ADVANCE, at, a->type, a, b);
}

rf_expr *rf_typed_assign(rf_parser *p, const rf_token *at, rf_expr *a, rf_expr *b) {
    require_object(at, a, true);
    if (a->type->is_const || a->type->kind == RF_C_ARRAY)
        rf_error_at(at, "this is const or an array, so it cannot be assigned to");
    return rf_typed_node(p, RF_EXPR_ASSIGN, at, a->type, a, rf_typed_cast(p, b, a->type));
}

rf_expr *rf_typed_update(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b) {
    require_object(at, a, true);
    if (a->type->dtype) b = rf_typed_number(p, b);
    rf_expr *previous = rf_typed_node(p, RF_EXPR_PREVIOUS, a->token, a->type, NULL, NULL);
    previous->member = a->member;
    rf_expr *e = rf_typed_assign(p, at, a, rf_typed_binary(p, at, op, previous, b));
    e->reads_previous = true;
    return e;
}

void rf_typed_check_count(const rf_token *name, int wanted, int given) {
    if (wanted != given)
        rf_error_at(name, "'%.*s' takes %d argument%s, not %d", RF_SPELLING(name), wanted,
                    wanted == 1 ? "" : "s", given);
}

rf_expr *rf_typed_call(rf_parser *p, const rf_token *at, rf_function *function, int count,
                       rf_expr **arguments) {
    const rf_signature *signature = function->type->signature;
    if (signature->is_variadic)
        rf_error_at(at, "devices have no variadic functions; give '%s' fixed parameters",
                    function->name);
    rf_typed_check_count(at, signature->params.count, count);
    const rf_ctype *result = function->type->base;
    if (result->kind != RF_C_VOID) rf_require_storable(at, result);
    rf_expr *e = rf_typed_node(p, RF_EXPR_CALL, at, result, NULL, NULL);
    e->function = function;
    e->argument_count = count;
    e->arguments = RF_NEW(p->arena, rf_expr *, (size_t)count);
    for (int i = 0; i < count; i++) {
        const rf_variable *param = signature->params.at[i];
        rf_require_storable(param->token, param->type);
        e->arguments[i] = rf_typed_cast(p, arguments[i], param->type);
    }
    return e;
}
