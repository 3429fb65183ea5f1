#include "front/type.h"

#include <assert.h>
#include <limits.h>

enum { POINTER_BYTES = 8, MAX_TYPE_BYTES = 1 << 30 };

#define BASIC(name, element) [RF_C_##name] = {.kind = RF_C_##name, .dtype = (element)}
static const rf_ctype basic[] = {
    BASIC(BOOL, RF_BOOL),
    BASIC(CHAR, CHAR_MIN < 0 ? RF_I8 : RF_U8),
    BASIC(SCHAR, RF_I8),
    BASIC(UCHAR, RF_U8),
    BASIC(SHORT, RF_I16),
    BASIC(USHORT, RF_U16),
    BASIC(INT, RF_I32),
    BASIC(UINT, RF_U32),
    BASIC(LONG, RF_I64),
    BASIC(ULONG, RF_U64),
    BASIC(LLONG, RF_I64),
    BASIC(ULLONG, RF_U64),
    BASIC(BFLOAT, RF_BF16),
    BASIC(HALF, RF_F16),
    BASIC(FLOAT, RF_F32),
    BASIC(DOUBLE, RF_F64),
    BASIC(LONG_DOUBLE, RF_F64),
    BASIC(COMPLEX_FLOAT, RF_C64),
    BASIC(COMPLEX_DOUBLE, RF_C128),
    BASIC(COMPLEX_LONG_DOUBLE, RF_C128),
    BASIC(VOID, 0),
};

const rf_ctype *rf_basic_type(rf_ckind kind) { return &basic[kind]; }

const rf_ctype *rf_ctype_of(rf_dtype dtype) {
    const rf_ctype *type = &basic[dtype == RF_BOOL ? RF_C_BOOL : RF_C_SCHAR];
    while (type->dtype != dtype) type++;
    return type;
}

bool rf_is_long_double(const rf_ctype *type) {
    return type->kind == RF_C_LONG_DOUBLE || type->kind == RF_C_COMPLEX_LONG_DOUBLE;
}

static int64_t round_up(int64_t n, int64_t step) {
    assert(step > 0);
    return (n + step - 1) / step * step;
}

int64_t rf_size_in_bytes(const rf_ctype *type) {
    if (rf_is_long_double(type)) return rf_part_count(type->dtype) * (int64_t)sizeof(long double);
    switch (type->kind) {
    case RF_C_POINTER: return POINTER_BYTES;
    case RF_C_ARRAY: return type->count > 0 ? type->count * rf_size_in_bytes(type->base) : 0;
    case RF_C_RECORD:
        assert(type->record);
        return round_up(type->record->bits, CHAR_BIT * rf_alignment(type)) / CHAR_BIT;
    default: return (int64_t)rf_dtype_size(type->dtype);
    }
}

int64_t rf_alignment(const rf_ctype *type) {
    type = rf_innermost(type);
    if (type->record) return type->record->align ? type->record->align : 1;
    return rf_ctype_is_scalar(type) ? rf_size_in_bytes(type) / rf_part_count(type->dtype) : 1;
}

int64_t rf_declared_alignment(const rf_ctype *type) {
    while (type->kind == RF_C_ARRAY && !type->asked_align) type = type->base;
    if (type->asked_align) return type->asked_align;
    return type->record && type->record->declared_align ? type->record->declared_align
                                                        : rf_alignment(type);
}

const rf_ctype *rf_innermost(const rf_ctype *type) {
    while (type->kind == RF_C_ARRAY) type = type->base;
    return type;
}

bool rf_has_pointers(const rf_ctype *type) {
    type = rf_innermost(type);
    return type->kind == RF_C_POINTER || (type->record && type->record->has_pointers);
}

bool rf_has_overlaps(const rf_ctype *type) {
    const rf_record *record = rf_innermost(type)->record;
    return record && record->overlaps;
}

bool rf_has_variable_size(const rf_ctype *type) {
    return type->kind == RF_C_ARRAY && (type->extent || rf_has_variable_size(type->base));
}

void rf_require_storable(const rf_token *at, const rf_ctype *type) {
    if (type->kind == RF_C_ARRAY && type->count == RF_UNKNOWN_COUNT && !type->extent)
        rf_error_at(at, "the size of this array is not known; declare it");
    type = rf_innermost(type);
    if (rf_is_long_double(type)) rf_error_at(at, "devices have no long double; use double");
    if (type->kind == RF_C_VOID || type->kind == RF_C_FUNCTION)
        rf_error_at(at, "void and functions are not objects, and have no size");
    if (type->record && !type->record->is_complete)
        rf_error_at(at,
                    "the device cannot see the members of '%.*s'; move its definition inside "
                    "RF_CODE",
                    RF_SPELLING(type->record->tag ? type->record->tag : at));
}

static int checked_depth(const rf_token *at, const rf_ctype *part) {
    int depth = 1 + (part->record ? part->record->depth : part->depth);
    if (depth > RF_MAX_NESTING)
        rf_error_at(at, "types nest deeper than the limit of %d; flatten them", RF_MAX_NESTING);
    return depth;
}

static void check_size(const rf_token *at, int64_t count, int64_t size) {
    if (count > MAX_TYPE_BYTES || count * size > MAX_TYPE_BYTES)
        rf_error_at(at, "this type is larger than the limit of 1 GiB; make it smaller");
}

const rf_ctype *rf_derive_type(rf_arena *arena, const rf_token *at, rf_ctype type) {
    type.depth = checked_depth(at, type.base);
    if (type.kind == RF_C_ARRAY) {
        rf_require_storable(at, type.base);
        check_size(at, type.count, rf_size_in_bytes(type.base));
    }
    return rf_clone(arena, &type, 1, sizeof type);
}

const rf_ctype *rf_pointer_type(rf_arena *arena, const rf_token *at, const rf_ctype *base) {
    return rf_derive_type(arena, at, (rf_ctype){.kind = RF_C_POINTER, .base = base});
}

const rf_ctype *rf_array_type(rf_arena *arena, const rf_token *at, const rf_ctype *base,
                              int64_t count) {
    return rf_derive_type(arena, at, (rf_ctype){.kind = RF_C_ARRAY, .base = base, .count = count});
}

const rf_ctype *rf_qualify(rf_arena *arena, const rf_ctype *type, bool is_const) {
    if (rf_innermost(type)->is_const == is_const) return type;
    rf_ctype *copy = rf_clone(arena, type, 1, sizeof *type);
    if (type->kind == RF_C_ARRAY)
        copy->base = rf_qualify(arena, type->base, is_const);
    else
        copy->is_const = is_const;
    return copy;
}

void rf_record_align(rf_record *record, int64_t align) {
    if (align > record->align) record->align = align;
    if (align > record->declared_align) record->declared_align = align;
}

static void note_position(rf_arena *arena, rf_record *record, const rf_token *name) {
    int position = record->members.count;
    if (!name)
        RF_PUSH(arena, record->anonymous, position);
    else if (!rf_dict_get(&record->named, name->text, (size_t)name->length))
        rf_dict_set(&record->named, arena, name->text, (size_t)name->length,
                    rf_clone(arena, &position, 1, sizeof position));
}

void rf_record_add(rf_arena *arena, const rf_token *at, rf_record *record, rf_member member,
                   int64_t align) {
    int64_t unit = CHAR_BIT * align, start = record->is_union ? 0 : record->bits;
    int64_t bits = member.bit_count ? member.bit_count : CHAR_BIT * rf_size_in_bytes(member.type);
    bool is_padding = !member.name && !member.type->record;
    if (!member.bit_count || start % unit + bits > unit) start = round_up(start, unit);
    if (is_padding && !member.bit_count) bits = 0;
    if (start + bits > record->bits) record->bits = start + bits;
    check_size(at, 1, record->bits / CHAR_BIT);
    if (is_padding) return;

    member.offset = start / unit * align;
    member.first_bit = (int)(start % unit);
    note_position(arena, record, member.name);
    RF_PUSH(arena, record->members, member);
    rf_record_align(record, align);
    int depth = checked_depth(at, member.type);
    if (depth > record->depth) record->depth = depth;
    const rf_ctype *inner = rf_innermost(member.type);
    record->overlaps |=
        record->is_union || member.bit_count || (inner->record && inner->record->overlaps);
    record->has_pointers |= rf_has_pointers(inner);
}

const rf_member *rf_record_find(const rf_record *record, const rf_token *name) {
    const int *position = rf_dict_get(&record->named, name->text, (size_t)name->length);
    if (position) return &record->members.at[*position];
    for (int i = 0; i < record->anonymous.count; i++) {
        const rf_member *member = &record->members.at[record->anonymous.at[i]];
        if (rf_record_find(member->type->record, name)) return member;
    }
    return NULL;
}

bool rf_types_compatible(const rf_ctype *a, const rf_ctype *b) {
    if (a->kind != b->kind || a->record != b->record) return false;
    if (a->count != b->count && a->count != RF_UNKNOWN_COUNT && b->count != RF_UNKNOWN_COUNT)
        return false;
    return !a->base ||
           (a->base->is_const == b->base->is_const && rf_types_compatible(a->base, b->base));
}

bool rf_elements_alike(const rf_ctype *a, const rf_ctype *b) {
    a = rf_innermost(a), b = rf_innermost(b);
    if (rf_is_integer(a->dtype) && rf_is_integer(b->dtype))
        return rf_dtype_size(a->dtype) == rf_dtype_size(b->dtype);
    if (a->dtype) return rf_part_type(a->dtype) == rf_part_type(b->dtype);
    return a->kind == b->kind && a->record == b->record;
}

const rf_ctype *rf_integer_promotion(const rf_ctype *type) {
    return &basic[type->kind < RF_C_INT ? RF_C_INT : type->kind];
}

const rf_ctype *rf_real_type(const rf_ctype *type) {
    int shift = rf_is_complex(type->dtype) ? RF_C_COMPLEX_FLOAT - RF_C_FLOAT : 0;
    return &basic[(int)type->kind - shift];
}

const rf_ctype *rf_complex_type(const rf_ctype *type) {
    int rank = (int)rf_real_type(type)->kind - RF_C_FLOAT;
    return &basic[RF_C_COMPLEX_FLOAT + (rank > 0 ? rank : 0)];
}

const rf_ctype *rf_usual_conversion(const rf_ctype *a, const rf_ctype *b) {
    if (rf_is_complex(a->dtype) || rf_is_complex(b->dtype))
        return rf_complex_type(rf_usual_conversion(rf_real_type(a), rf_real_type(b)));
    a = rf_integer_promotion(a), b = rf_integer_promotion(b);
    const rf_ctype *high = a->kind > b->kind ? a : b, *low = high == a ? b : a;
    if (low->kind == RF_C_BFLOAT && high->kind == RF_C_HALF) return &basic[RF_C_FLOAT];
    bool cannot_hold = rf_is_signed(high->dtype) && rf_is_unsigned(low->dtype) &&
                       rf_dtype_size(high->dtype) == rf_dtype_size(low->dtype);
    return cannot_hold ? high + 1 : high;
}
