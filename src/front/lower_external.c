// Memory that is not one thread's own: arguments, variables of a file, and shared arrays.
//
// Structs there are kept by column, so that neighbouring threads touch neighbouring elements.
#include <assert.h>

#include "front/storage.h"

// Members of a struct argument up to this size travel as params, and larger ones as globals.
enum { MAX_MEMBER_BYTES = 128 };

// What is being laid out, and how it was reached.
typedef struct path path;
struct path {
    const rf_token *token;
    rf_storage_kind kind;
    rf_binding binding;
    const rf_variable *variable; // If it is static or shared.
    int64_t count;               // How many of it there are in that variable.
    const char *image;           // Their first values, or NULL.
    bool is_by_value;
    const rf_record *record; // The one that it is a member of.
    const path *outer;
};

static rf_storage *lay_out(rf_lowerer *l, const rf_ctype *type, path at);

static rf_storage *make(rf_lowerer *l, const path *at, rf_storage fresh) {
    fresh.name = at->binding.name;
    rf_lower_spend(l, at->token, 256);
    return (at->variable ? rf_storage_new : rf_storage_in_turn)(l, fresh);
}

static rf_storage *refuse(rf_lowerer *l, const rf_ctype *type, const path *at, const char *why) {
    return make(l, at, (rf_storage){.kind = RF_STORAGE_REFUSED, .type = type, .refusal = why});
}

static rf_instr *add_param(rf_lowerer *l, rf_binding binding) {
    RF_PUSH(l->interface->lasting, l->interface->params, binding);
    return rf_ir_param(&l->b, rf_part_type(binding.type));
}

static rf_datum take_number(rf_lowerer *l, rf_binding binding, rf_dtype type) {
    rf_number number = {.type = binding.type = type};
    for (binding.part = 0; binding.part < rf_part_count(type); binding.part++)
        number.part[binding.part] = add_param(l, binding);
    return (rf_datum){.number = number};
}

// `array` is NULL for a pointer.
static void add_axis(rf_lowerer *l, path *at, const rf_ctype *array) {
    rf_interface *interface = l->interface;
    if (at->variable) {
        at->count *= array->count;
        return;
    }
    if (at->binding.rank == RF_MAX_RANK)
        rf_error_at(at->token, "'%s' has more axes than the limit of %d; merge some",
                    at->binding.name, RF_MAX_RANK);
    bool is_declared = array && (array->extent || array->count != RF_UNKNOWN_COUNT);
    at->binding.extents[at->binding.rank++] = is_declared ? interface->axes.count : RF_UNDECLARED;
    if (is_declared) RF_PUSH(l->b.arena, interface->axes, array);
}

static const char *joined(rf_lowerer *l, const char *whole, const rf_token *member) {
    if (!member) return whole;
    rf_text text = {.arena = l->interface->lasting};
    rf_text_printf(&text, "%s%s%.*s", whole ? whole : "", whole ? "." : "", member->length,
                   member->text);
    return text.data;
}

static path into_member(rf_lowerer *l, const path *whole, const rf_ctype *type,
                        const rf_member *member) {
    path at = *whole;
    at.outer = whole, at.record = type->record;
    at.binding.name = joined(l, at.binding.name, member->name);
    at.binding.column = joined(l, at.binding.column, member->name);
    at.binding.offset += member->offset;
    if (!at.image) return at;
    size_t size = (size_t)rf_size_in_bytes(member->type), stride = (size_t)rf_size_in_bytes(type);
    char *column = rf_alloc(l->b.arena, (size_t)at.count, size);
    for (size_t i = 0; i < (size_t)at.count; i++)
        memcpy(column + i * size, whole->image + i * stride + member->offset, size);
    at.image = column;
    return at;
}

// Fills a private variable from params.
static void take_value(rf_lowerer *l, const rf_lvalue *to, const path *at) {
    const rf_ctype *type = to->type;
    if (type->dtype) {
        rf_datum value = take_number(l, at->binding, type->dtype);
        rf_memory_store(l, to, &value);
        return;
    }
    for (int i = 0; i < (type->record ? type->record->members.count : type->count); i++) {
        rf_member part = type->record ? type->record->members.at[i]
                                      : (rf_member){.type = type->base,
                                                    .offset = i * rf_size_in_bytes(type->base)};
        rf_address address = rf_memory_part(l, to->address, type, &part);
        path inner = into_member(l, at, type, &part);
        take_value(l, &(rf_lvalue){to->token, part.type, NULL, address}, &inner);
    }
}

static rf_storage *lay_out_member(rf_lowerer *l, const rf_ctype *type, path at) {
    int64_t bytes = rf_size_in_bytes(type);
    bool is_pointer = type->kind == RF_C_POINTER;
    if (rf_innermost(type)->kind == RF_C_POINTER) at.binding.rank = 0;
    if (!at.is_by_value || bytes > MAX_MEMBER_BYTES || rf_has_overlaps(type) ||
        (rf_has_pointers(type) && !is_pointer))
        return lay_out(l, type, at);
    rf_lvalue own = {at.token, type, NULL,
                     rf_memory_automatic(l, at.token, at.binding.name, type, bytes)};
    if (is_pointer) {
        rf_datum pointer = {.address = rf_memory_address(l, lay_out(l, type, at)->inner)};
        rf_memory_store(l, &own, &pointer);
    } else {
        take_value(l, &own, &at);
    }
    return own.address.targets.at[0];
}

static rf_storage *lay_out_record(rf_lowerer *l, const rf_ctype *type, const path *at) {
    const rf_record *record = type->record;
    bool has_unions = record->is_union;
    for (int i = 0; i < record->members.count; i++) has_unions |= record->members.at[i].bit_count;
    if (has_unions)
        return refuse(l, type, at,
                      "has a union or a bit-field; outside local variables, use plain "
                      "members");
    for (const path *outer = at; outer; outer = outer->outer)
        if (outer->record == record)
            return refuse(l, type, at, "links structs by pointers; link them by indices");
    rf_storage *table = make(l, at, (rf_storage){.kind = RF_STORAGE_TABLE, .type = type});
    table->columns = RF_NEW(l->findings->arena, rf_storage *, (size_t)record->members.count);
    for (int i = 0; i < record->members.count; i++) {
        const rf_member *member = &record->members.at[i];
        table->columns[i] = lay_out_member(l, member->type, into_member(l, at, type, member));
    }
    return table;
}

// The offset of the end of an axis of the caller's array.
static rf_instr *take_length(rf_lowerer *l, const path *at, int axis, const rf_ctype *element) {
    rf_binding length = at->binding;
    length.origin = RF_FROM_ROW_LENGTH, length.type = RF_I64, length.axis = axis;
    rf_address start = {.offset = rf_ir_int(&l->b, RF_I64, 0)};
    return rf_memory_element(l, start, element, add_param(l, length)).offset;
}

static rf_storage *lay_out_pointers(rf_lowerer *l, const rf_ctype *type, path at) {
    if (at.variable)
        return refuse(l, type, &at, "is a pointer that outlives the call; pass it as an argument");
    rf_storage *rows = make(l, &at, (rf_storage){.kind = RF_STORAGE_ROWS, .type = type});
    if (at.binding.rank && rf_innermost(type->base)->record) {
        rows->inner = refuse(l, type->base, &at, "holds pointers to structs; pass the structs");
    } else {
        if (at.binding.rank) rows->row_length = take_length(l, &at, at.binding.rank, type->base);
        at.is_by_value = at.binding.is_const = false;
        add_axis(l, &at, NULL);
        rows->inner = lay_out(l, type->base, at);
    }
    rows->pointees =
        rf_targets_union(l, at.token, rows->pointees, rf_memory_address(l, rows->inner).targets);
    if (rows->changed_at) {
        rows->inner->length = take_length(l, &at, RF_EVERY_AXIS, rows->inner->type);
        RF_PUSH(l->b.arena, l->interface->changed, rows);
    }
    return rows;
}

static rf_storage *lay_out(rf_lowerer *l, const rf_ctype *type, path at) {
    assert(type);
    for (; type->kind == RF_C_ARRAY; type = type->base) {
        assert(type->base);
        add_axis(l, &at, type);
        at.binding.is_const |= at.is_by_value;
        at.is_by_value = false;
    }
    at.binding.is_const |= type->is_const;
    if (type->record && type->record->is_complete) return lay_out_record(l, type, &at);
    if (type->kind == RF_C_POINTER && at.kind != RF_STORAGE_SHARED)
        return lay_out_pointers(l, type, at);
    if (!rf_ctype_is_scalar(type) || rf_is_long_double(type))
        return refuse(l, type, &at, "has no element type that devices know; declare one");
    at.binding.type = type->dtype;
    if (at.binding.origin == RF_FROM_STATIC)
        at.binding.storage =
            rf_state_of(at.variable, &at.binding, (rf_static){at.count, at.image, NULL});
    return make(l, &at,
                (rf_storage){.kind = at.kind,
                             .type = type,
                             .bytes = at.count * rf_size_in_bytes(type),
                             .binding = at.binding});
}

rf_storage *rf_external_variable(rf_lowerer *l, const rf_variable *variable, const char *image) {
    path at = {.token = variable->token,
               .kind = variable->is_shared ? RF_STORAGE_SHARED : RF_STORAGE_BOUND,
               .binding.name = variable->name,
               .variable = variable,
               .count = 1,
               .image = image};
    if (!variable->is_shared) at.binding.origin = RF_FROM_STATIC;
    return lay_out(l, variable->type, at);
}

// Whether some member is an array of structs, whose own members no single offset can place.
static bool nests_tables(const rf_record *record) {
    for (int i = 0; i < record->members.count; i++) {
        const rf_ctype *type = record->members.at[i].type;
        if (rf_innermost(type)->record && (!type->record || nests_tables(type->record)))
            return true;
    }
    return false;
}

static rf_parameter describe(const rf_variable *param) {
    const rf_ctype *type = param->type, *element = type;
    while (element->base) element = element->base;
    rf_parameter about = {.name = param->name,
                          .takes = type->base ? RF_TAKES_NUMBERS : RF_TAKES_NUMBER,
                          .has_pointers = rf_has_pointers(type->base ? type->base : type)};
    if (!element->record) return about;
    about.takes = type->base ? RF_TAKES_STRUCTS : RF_TAKES_STRUCT;
    about.struct_size = rf_size_in_bytes(element);
    if (type->base || about.struct_size > MAX_MEMBER_BYTES)
        about.has_pointers |= nests_tables(element->record);
    return about;
}

// The array that a parameter takes is checked even if the function never touches it.
static void require_global(rf_lowerer *l, const rf_token *at, rf_storage *storage) {
    while (storage->inner) storage = storage->inner;
    if (storage->refusal) rf_error_at(at, "'%s' %s", storage->name, storage->refusal);
    if (storage->kind == RF_STORAGE_BOUND)
        rf_storage_object(l, storage, rf_part_type(storage->type->dtype));
}

rf_parameter rf_external_parameter(rf_lowerer *l, const rf_variable *param, int position) {
    const rf_ctype *type = param->type;
    path at = {.token = param->token,
               .kind = RF_STORAGE_BOUND,
               .binding = {.name = param->name, .parameter = position},
               .is_by_value = type->record != NULL};
    rf_require_storable(param->token, type);
    if (type->dtype) {
        rf_lower_bind(l, l->frame, param, take_number(l, at.binding, type->dtype));
        return describe(param);
    }
    if (type->base) add_axis(l, &at, param->declared);
    rf_storage *storage = lay_out(l, type->base ? type->base : type, at);
    require_global(l, param->token, storage);
    rf_datum value = {.address = rf_memory_address(l, storage)};
    if (type->base)
        rf_lower_bind(l, l->frame, param, value);
    else
        rf_lower_rebind(l, param, &(rf_meaning){.datum = value});
    return describe(param);
}
