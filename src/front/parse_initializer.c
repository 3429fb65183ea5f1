// Initialisers, flattened to a list of values for parts of the variable.
#include "front/typing.h"

// An aggregate, and which of its elements or members comes next.
typedef struct {
    rf_member whole;
    int64_t index;
} level;

// The levels that one pair of braces covers, outermost first.
typedef RF_LIST(level) cursor;

typedef struct {
    rf_parser *p;
    rf_variable *variable;
    int64_t reach;   // The end of the furthest part that has been given a value.
    int64_t covered; // Bytes that have one, counting only parts given in rising order.
    int64_t count;   // Elements of the variable, if it is an array.
    rf_dict members; // By the record and offset of a union: the member that it was last given.
} filling;

static void add(filling *f, rf_member part, rf_expr *value) {
    RF_PUSH(f->p->arena, f->variable->initial, (rf_initial){part, value});
    int64_t size = rf_size_in_bytes(part.type);
    if (part.offset >= f->reach && !part.bit_count) f->covered += size;
    if (part.offset + size > f->reach) f->reach = part.offset + size;
}

static bool is_exhausted(const level *at) {
    const rf_ctype *type = at->whole.type;
    if (type->record) return at->index >= type->record->members.count;
    return type->count == RF_UNKNOWN_COUNT ? at->whole.name != NULL : at->index >= type->count;
}

static void advance(level *at) {
    const rf_record *record = at->whole.type->record;
    at->index = record && record->is_union ? record->members.count : at->index + 1;
}

static level *top(const cursor *c) { return &c->at[c->count - 1]; }

static rf_member current(const rf_token *token, const cursor *c) {
    const level *at = top(c);
    if (at->index < 0 || at->index > INT32_MAX || is_exhausted(at))
        rf_error_at(token, "this initialiser lies beyond the end of its array or struct");
    const rf_ctype *type = at->whole.type;
    rf_member part = type->record ? type->record->members.at[at->index]
                                  : (rf_member){.type = type->base,
                                                .offset = at->index * rf_size_in_bytes(type->base)};
    part.offset += at->whole.offset;
    return part;
}

static void descend(rf_parser *p, const rf_token *token, cursor *c) {
    rf_member part = current(token, c);
    if (!rf_ctype_is_aggregate(part.type)) rf_error_at(token, "this part has no parts of its own");
    RF_PUSH(p->arena, *c, (level){part, 0});
}

static void designate_member(rf_parser *p, cursor *c) {
    const rf_token *name = rf_parse_name(p);
    for (;; descend(p, name, c)) {
        const rf_record *record = top(c)->whole.type->record;
        const rf_member *member = record ? rf_record_find(record, name) : NULL;
        if (!member) rf_error_at(name, "there is no member '%.*s'", RF_SPELLING(name));
        top(c)->index = member - record->members.at;
        if (member->name) return;
    }
}

// designation = ("[" constant "]" | "." name)+ "="
static void designation(rf_parser *p, cursor *c) {
    for (c->count = 1;; descend(p, p->token, c)) {
        if (rf_token_is(p->token++, ".")) {
            designate_member(p, c);
        } else {
            if (top(c)->whole.type->record) rf_error_at(p->token, "only an array has elements");
            top(c)->index = rf_parse_integer(p);
            rf_parse_expect(p, "]");
        }
        if (!rf_token_among(p->token, "[ .")) break;
    }
    rf_parse_expect(p, "=");
}

static bool is_string_for(const rf_ctype *type, const rf_expr *value) {
    return type->kind == RF_C_ARRAY && rf_ctype_is_integer(type->base) &&
           value->token->kind == RF_TOKEN_STRING && value->kind == RF_EXPR_VARIABLE &&
           rf_elements_alike(type, value->type);
}

static void give(filling *f, rf_member part, rf_expr *value) {
    rf_parser *p = f->p;
    if (!is_string_for(part.type, value)) {
        add(f, part, rf_typed_cast(p, value, part.type));
        return;
    }
    if (part.type->count == RF_UNKNOWN_COUNT && part.name)
        rf_error_at(value->token, "the size of this array is not known; declare it");
    if (part.type->count == RF_UNKNOWN_COUNT) f->count = value->type->count;
    if (part.type->count == RF_UNKNOWN_COUNT || part.type->count > value->type->count) {
        if (part.offset < f->reach) add(f, part, NULL);
        part.type = value->type;
    }
    add(f, part, value);
}

// A union that is given a different member loses what it had.
static void enter_unions(filling *f, const cursor *c) {
    for (const level *at = c->at; at <= top(c); at++) {
        const rf_record *record = at->whole.type->record;
        if (!record || !record->is_union) continue;
        const uint64_t key[] = {(uintptr_t)record, (uint64_t)at->whole.offset};
        rf_member *member = &record->members.at[at->index];
        const rf_member *earlier = rf_dict_get(&f->members, key, sizeof key);
        if (earlier && earlier != member) add(f, at->whole, NULL);
        rf_dict_set(&f->members, f->p->arena, key, sizeof key, member);
    }
}

static void braced(filling *f, rf_member whole);

// Gives one value or list to the part at the cursor. Braces may be left out, so a value belongs to
// the first part within it that can take it.
static void element(filling *f, cursor *c) {
    rf_parser *p = f->p;
    const rf_token *at = p->token;
    if (rf_parse_at(p, "{")) {
        rf_member part = current(at, c);
        enter_unions(f, c);
        braced(f, part);
        return;
    }
    rf_parse_count(p);
    rf_expr *value = rf_parse_assignment(p);
    for (;; descend(p, at, c)) {
        rf_member part = current(at, c);
        if (!rf_ctype_is_aggregate(part.type) || is_string_for(part.type, value) ||
            (part.type->record && part.type->record == value->type->record)) {
            enter_unions(f, c);
            give(f, part, value);
            return;
        }
    }
}

// elements = (designation? initialiser ("," designation? initialiser)* ","?)?
static void elements(filling *f, rf_member whole) {
    rf_parser *p = f->p;
    cursor c = {0};
    RF_PUSH(p->arena, c, (level){whole, 0});
    while (!rf_parse_at(p, "}")) {
        if (rf_token_among(p->token, "[ ."))
            designation(p, &c);
        else
            while (c.count > 1 && is_exhausted(top(&c))) c.count--, advance(top(&c));
        element(f, &c);
        if (whole.type == f->variable->type && c.at[0].index >= f->count)
            f->count = c.at[0].index + 1;
        advance(top(&c));
        if (!rf_parse_accept(p, ",")) return;
    }
}

static void braced(filling *f, rf_member whole) {
    rf_parser *p = f->p;
    rf_parse_descend(p);
    rf_parse_expect(p, "{");
    bool is_text = whole.type->kind == RF_C_ARRAY && rf_ctype_is_integer(whole.type->base) &&
                   p->token->kind == RF_TOKEN_STRING && !rf_token_is(p->token + 1, "[");
    if (rf_ctype_is_aggregate(whole.type) && !is_text) {
        if (whole.offset < f->reach) add(f, whole, NULL); // It replaces earlier values.
        elements(f, whole);
    } else if (rf_parse_at(p, "}")) {
        add(f, whole, NULL);
    } else {
        give(f, whole, rf_parse_assignment(p));
        rf_parse_accept(p, ",");
    }
    rf_parse_expect(p, "}");
    p->depth--;
}

void rf_parse_initialize(rf_parser *p, rf_variable *variable, rf_expr *value) {
    give(&(filling){.p = p, .variable = variable}, (rf_member){.type = variable->type}, value);
}

void rf_parse_initializer(rf_parser *p, rf_variable *variable) {
    const rf_token *at = p->token;
    const rf_ctype *type = variable->type;
    if (rf_has_variable_size(type))
        rf_error_at(at, "an array of variable length cannot be initialised; fill it in a loop");
    rf_require_storable(variable->token, rf_innermost(type));
    filling f = {.p = p, .variable = variable};
    variable->initial.count = 0;
    RF_PUSH(p->arena, variable->initial, (rf_initial){0}); // For zeros, if there are gaps.
    if (rf_parse_at(p, "{"))
        braced(&f, (rf_member){.type = type});
    else
        give(&f, (rf_member){.type = type}, rf_parse_assignment(p));
    if (type->kind == RF_C_ARRAY && type->count == RF_UNKNOWN_COUNT)
        variable->type = rf_array_type(p->arena, at, type->base, f.count);
    variable->initial.at[0].part.type = variable->type;
    if (f.covered == rf_size_in_bytes(variable->type))
        variable->initial.at++, variable->initial.count--, variable->initial.room--;
}
