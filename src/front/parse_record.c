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
    int64_t align = rf_alignment(member.type), asked = rf_parse_attributes(p);
    if (asked < s.align) asked = s.align;
    rf_record_add(p->arena, at, record, member, asked > align && !member.bit_count ? asked : align);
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

    rf_record defined = {.tag = tag, .is_union = is_union, .is_complete = true, .align = align};
    members(p, &defined);
    rf_record_align(&defined, rf_parse_attributes(p));
    if (type->record->is_complete) rf_error_at(tag, "this tag is defined twice");
    *type->record = defined;
    return type;
}

// enum = "enum" tag? ("{" name ("=" constant)? ("," name ("=" constant)?)* ","? "}")?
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
    int64_t value = -1, least = 0, most = 0;
    do {
        const rf_token *name = rf_parse_name(p);
        rf_parse_attributes(p);
        value = rf_parse_accept(p, "=") ? rf_parse_integer(p) : (int64_t)((uint64_t)value + 1);
        rf_ckind kind = value == (int)value        ? RF_C_INT
                        : value == (unsigned)value ? RF_C_UINT
                                                   : RF_C_LONG;
        rf_parse_declare(p, name, (rf_symbol){.constant = rf_typed_integer(p, name, kind, value)});
        if (value < least) least = value;
        if (value > most) most = value;
    } while (rf_parse_accept(p, ",") && !rf_parse_at(p, "}"));
    rf_parse_expect(p, "}");
    // As GCC and Clang choose.
    bool is_wide = least < INT_MIN || most > (least < 0 ? INT_MAX : UINT_MAX);
    const rf_ctype *type = rf_ctype_of(rf_integer_type(is_wide ? 8 : 4, least < 0));
    declare_tag(p, tag, type);
    return type;
}
