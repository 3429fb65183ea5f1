// Gives variables their values or storages.
#include "front/lower.h"

typedef struct {
    bool is_value; // Otherwise the datum is its address.
    rf_datum datum;
} binding;

static binding *find(const rf_frame *frame, const rf_variable *variable) {
    return rf_dict_get(&frame->bindings, &variable, sizeof(const rf_variable *));
}

static binding *remember(rf_lowerer *l, rf_frame *frame, const rf_variable *variable, binding b) {
    binding *kept = rf_clone(l->b.arena, &b, 1, sizeof b);
    rf_dict_set(&frame->bindings, l->b.arena, &variable, sizeof(const rf_variable *), kept);
    return kept;
}

static int64_t bytes_of(rf_lowerer *l, const rf_token *at, const rf_ctype *type) {
    if (!rf_has_variable_size(type)) return rf_size_in_bytes(type);
    int64_t count = type->count, bytes;
    if (type->extent) {
        const binding *extent = find(l->frame, type->extent);
        if (!extent || !extent->is_value || !rf_ir_is_const(extent->datum.number.part[0]))
            rf_error_at(at, "a device must know an array's size when it compiles; use a constant "
                            "that is large enough");
        count = (int64_t)extent->datum.number.part[0]->bits;
    }
    return __builtin_mul_overflow(count, bytes_of(l, at, type->base), &bytes) ? -1 : bytes;
}

static rf_address allocate(rf_lowerer *l, rf_frame *frame, const rf_variable *variable) {
    rf_address address = rf_memory_automatic(l, variable->token, variable->name, variable->type,
                                             bytes_of(l, variable->token, variable->type));
    return remember(l, frame, variable, (binding){.datum.address = address})->datum.address;
}

static void initialize(rf_lowerer *l, const rf_variable *variable, rf_address address,
                       bool is_zeroed) {
    for (int i = 0; i < variable->initial.count; i++) {
        const rf_initial *step = &variable->initial.at[i];
        if (!step->value && i == 0 && is_zeroed) continue;
        rf_datum value = step->value ? rf_lower_value(l, step->value) : (rf_datum){0};
        rf_lvalue part = {step->value ? step->value->token : variable->token, step->part.type,
                          &step->part, rf_memory_part(l, address, variable->type, &step->part)};
        rf_memory_store(l, &part, step->value ? &value : NULL);
    }
}

static bool can_be_value(const rf_variable *variable) {
    return !variable->needs_storage && rf_ctype_is_scalar(variable->type);
}

void rf_lower_bind(rf_lowerer *l, rf_frame *frame, const rf_variable *variable, rf_datum value) {
    if (can_be_value(variable))
        remember(l, frame, variable, (binding){true, value});
    else
        rf_memory_store(
            l, &(rf_lvalue){variable->token, variable->type, NULL, allocate(l, frame, variable)},
            &value);
}

void rf_lower_declaration(rf_lowerer *l, const rf_variable *variable, bool may_be_value) {
    const rf_expr *value = variable->initial.count ? variable->initial.at[0].value : NULL;
    if (may_be_value && value && can_be_value(variable))
        rf_lower_bind(l, l->frame, variable, rf_lower_value(l, value));
    else
        initialize(l, variable, allocate(l, l->frame, variable), false);
}

static rf_storage *static_storage(rf_lowerer *l, const rf_token *use, const rf_variable *variable) {
    rf_findings *findings = l->findings;
    rf_storage *storage = rf_dict_get(&findings->statics, &variable, sizeof(const rf_variable *));
    if (storage) return storage;
    if (!variable->is_defined)
        rf_error_at(use, "the device cannot see '%s'; move its definition inside RF_CODE",
                    variable->name);
    if (!variable->bytes && !rf_innermost(variable->type)->is_const)
        rf_error_at(use,
                    "'%s' can change, and a device has no global or static state; declare it "
                    "const, or pass it as an argument",
                    variable->name);
    storage = rf_memory_constant(l, variable);
    rf_dict_set(&findings->statics, findings->arena, &variable, sizeof(const rf_variable *),
                storage);
    rf_lowerer aside = {.b = rf_ir_begin(findings->arena, variable->name),
                        .findings = findings,
                        .frame = &(rf_frame){0},
                        .wants_constant = true};
    initialize(&aside, variable, rf_memory_address(&aside, storage), true);
    rf_memory_seal(storage);
    return storage;
}

rf_address rf_lower_variable_address(rf_lowerer *l, const rf_expr *e) {
    const rf_variable *variable = e->variable;
    if (variable->is_static) return rf_memory_address(l, static_storage(l, e->token, variable));
    const binding *known = find(l->frame, variable);
    if (known) return known->datum.address;
    // Its declaration was passed over, by a jump or because only constants are wanted.
    return l->wants_constant ? rf_memory_unknown(l) : allocate(l, l->frame, variable);
}

rf_datum rf_lower_variable(rf_lowerer *l, const rf_expr *e) {
    const binding *known = find(l->frame, e->variable);
    if (known && known->is_value) return known->datum;
    return rf_memory_load(l,
                          &(rf_lvalue){e->token, e->type, NULL, rf_lower_variable_address(l, e)});
}
