// Structs, unions and enums.
#include <limits.h>

#include "front/typing.h"

static const rf_token *optional_tag(rf_parser *p) {
    return p->token->kind == RF_TOKEN_WORD ? p->token++ : NULL;
}

static const rf_ctype *find_tag(const rf_parser *p, const rf_token *tag, bool only_here) {
    const rf_ctype *type = NULL;
    for (const rf_names *scope = p->scope; scope && !type; scope = only_here ? NULL : scope->outer)
        type = rf_dict_get(&scope->tags, tag->text, (size_t)tag->length);
    return type;
}

static void declare_tag(rf_parser *p, const rf_token *tag, const rf_ctype *type) {
    if (tag) rf_dict_set(&p->scope->tags, p->arena, tag->text, (size_t)tag->length, (void *)type);
}

static int bit_count(rf_parser *p, const rf_member *member) {
    const rf_token *at = p->token;
    int64_t count = rf_parse_integer(p);
    if (!rf_ctype_is_integer(member->type) || count < (member->name ? 1 : 0) ||
        count > CHAR_BIT * rf_size_in_bytes(member->type))
        rf_error_at(at, "a bit-field must be an integer, and no wider than its type");
    return (int)count;
}

// A typedef may lower an alignment, so long as that moves nothing.
static bool ends_alike(const rf_record *record, int64_t lesser, int64_t own) {
    return (record->bits + CHAR_BIT * lesser - 1) / (CHAR_BIT * lesser) * lesser % own == 0;
}

static _Noreturn void refuse_packing(const rf_token *at) {
    rf_error_at(at, "devices have no packed structs; give each member its type's own alignment");
}

// member = declarator? (":" constant)?
static void member_declarator(rf_parser *p, rf_record *record, rf_specifiers s) {
    const rf_token *at = p->token;
    rf_member member = {0};
    member.type = rf_parse_declarator(p, s.type, &member.name);
    if (rf_parse_accept(p, ":"))
        member.bit_count = bit_count(p, &member);
    else if (!member.name && !member.type->record)
        return;
    if (rf_has_variable_size(member.type)) rf_error_at(at, "a member's size must be a constant");
    rf_require_storable(at, rf_innermost(member.type));
    int64_t align = rf_declared_alignment(member.type), asked = rf_parse_attributes(p);
    if (asked < s.align) asked = s.align;
    if (asked > align && !member.bit_count) align = asked;
    int64_t own = rf_alignment(member.type), earlier = record->declared_align;
    if (align < own && (member.bit_count || (!record->is_union && !ends_alike(record, align, own))))
        refuse_packing(at);
    rf_record_add(p->arena, at, record, member, align < own ? own : align);
    if (align < own) record->declared_align = earlier > align ? earlier : align;
}

// members = (specifiers member ("," member)* ";" | static-assert)* "}"
static void members(rf_parser *p, rf_record *record) {
    while (!rf_parse_accept(p, "}")) {
        if (rf_parse_static_assert(p) || rf_parse_accept(p, ";")) continue;
        rf_specifiers s = rf_parse_specifiers(p);
        if (!s.type) rf_parse_expected(p, "a type");
        // Only a record that is written out here, with no tag, is an anonymous member.
        bool is_anonymous =
            rf_token_is(p->token - 1, "}") && s.type->record && !s.type->record->tag;
        if (rf_parse_at(p, ";") && !is_anonymous) continue;
        do member_declarator(p, record, s);
        while (rf_parse_accept(p, ","));
        rf_parse_expect(p, ";");
    }
}

// record = ("struct" | "union") tag? ("{" members)?
const rf_ctype *rf_parse_record(rf_parser *p) {
    bool is_union = rf_token_is(p->token++, "union");
    int64_t align = rf_parse_attributes(p);
    const rf_token *tag = optional_tag(p);
    if (!tag && !rf_parse_at(p, "{")) rf_parse_expected(p, "a tag or '{'");
    const rf_ctype *type = tag ? find_tag(p, tag, rf_token_among(p->token, "{ ;")) : NULL;
    bool is_lost = tag && (!type || (type->record && !type->record->is_complete)) &&
                   rf_dict_get(&p->module->failures, tag->text, (size_t)tag->length);
    if (is_lost && !rf_parse_at(p, "{")) rf_parse_unknown(p, tag);
    if (!type) {
        rf_record *record = RF_NEW(p->arena, rf_record, 1);
        *record = (rf_record){.tag = tag, .is_union = is_union};
        rf_ctype fresh = {.kind = RF_C_RECORD, .record = record};
        declare_tag(p, tag, type = rf_clone(p->arena, &fresh, 1, sizeof fresh));
    }
    if (!type->record || type->record->is_union != is_union)
        rf_error_at(tag, "this tag names another kind of type");
    if (!rf_parse_accept(p, "{")) return type;
    if (p->module->packing)
        rf_error_at(p->module->packing, "devices have no packed structs; do without this pragma");

    rf_record defined = {.tag = tag, .is_union = is_union, .is_complete = true};
    rf_record_align(&defined, align);
    members(p, &defined);
    const rf_token *closing = p->token - 1;
    rf_record_align(&defined, rf_parse_attributes(p));
    if (defined.align && !ends_alike(&defined, defined.declared_align, defined.align))
        refuse_packing(closing);
    if (type->record->is_complete) rf_error_at(tag, "this tag is defined twice");
    *type->record = defined;
    return type;
}

static int64_t value_of(const rf_expr *constant) {
    return rf_scalar_to_int(constant->type->dtype, constant->bits[0]);
}

static rf_expr *successor(rf_parser *p, const rf_token *at, const rf_expr *previous) {
    if (!previous) return rf_typed_integer(p, at, RF_C_INT, 0);
    return rf_typed_integer(p, at, rf_is_signed(previous->type->dtype) ? RF_C_LONG : RF_C_ULONG,
                            (int64_t)((uint64_t)value_of(previous) + 1));
}

// It is an int if that holds it. Otherwise it keeps the type of its value for now.
static rf_expr *enumerator(rf_parser *p, const rf_expr *previous) {
    const rf_token *name = rf_parse_name(p);
    rf_parse_attributes(p);
    rf_expr *e = rf_parse_accept(p, "=") ? rf_parse_constant(p) : successor(p, name, previous);
    int64_t value = value_of(e);
    if (value == (int)value && (value >= 0 || rf_is_signed(e->type->dtype)))
        e = rf_typed_integer(p, name, RF_C_INT, value);
    rf_parse_declare(p, name, (rf_symbol){.constant = e});
    return e;
}

// enumerators = name ("=" constant)? ("," name ("=" constant)?)* ","? "}"
// Gives the enum's type, as GCC and Clang choose it. So have the constants that no int holds.
static const rf_ctype *enumerators(rf_parser *p) {
    RF_LIST(rf_expr *) large = {0};
    bool has_sign = false, is_wide = false;
    rf_expr *e = NULL;
    do {
        e = enumerator(p, e);
        int64_t value = value_of(e);
        has_sign |= value < 0 && rf_is_signed(e->type->dtype);
        if (e->type->kind == RF_C_INT) continue;
        is_wide |= value != (unsigned)value;
        RF_PUSH(p->arena, large, e);
    } while (rf_parse_accept(p, ",") && !rf_parse_at(p, "}"));
    rf_parse_expect(p, "}");
    is_wide |= has_sign && large.count;
    const rf_ctype *type = rf_ctype_of(rf_integer_type(is_wide ? 8 : 4, has_sign));
    for (int i = 0; i < large.count; i++)
        *large.at[i] = *rf_typed_integer(p, large.at[i]->token, type->kind, value_of(large.at[i]));
    return type;
}

// enum = "enum" tag? ("{" enumerators)?
const rf_ctype *rf_parse_enum(rf_parser *p) {
    p->token++;
    rf_parse_attributes(p);
    const rf_token *tag = optional_tag(p);
    if (tag && !rf_parse_at(p, "{")) {
        const rf_ctype *type = find_tag(p, tag, false);
        if (!type || type->record) rf_parse_unknown(p, tag);
        return type;
    }
    rf_parse_expect(p, "{");
    const rf_ctype *type = enumerators(p);
    declare_tag(p, tag, type);
    return type;
}
