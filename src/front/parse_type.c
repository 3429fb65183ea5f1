// Declaration specifiers, declarators and attributes.
#include "front/lower.h"
#include "front/typing.h"

enum { MAX_ALIGNMENT = 4096, DEFAULT_ALIGNMENT = 16 };

// Each word adds its weight, so that their order does not matter.
enum {
    VOID = 1 << 0,
    BOOL = 1 << 2,
    CHAR = 1 << 4,
    SHORT = 1 << 6,
    INT = 1 << 8,
    LONG = 1 << 10,
    FLOAT = 1 << 12,
    DOUBLE = 1 << 14,
    COMPLEX = 1 << 16,
    SIGNED = 1 << 18,
    UNSIGNED = 1 << 20,
    NAMED = 1 << 22
};

static const char const_words[] = "const __const __const__";
static const char idle_qualifiers[] =
    "volatile __volatile __volatile__ restrict __restrict __restrict__";
static const char idle_specifiers[] =
    "inline __inline __inline__ _Noreturn auto register _Thread_local __thread";
static const char typeof_words[] = "typeof __typeof __typeof__";
static const char attribute_words[] = "__attribute__ __attribute _Alignas";

static int weight_of(const rf_parser *p, const rf_token *token) {
    static const struct {
        const char *word;
        int weight;
    } words[] = {{"void", VOID},       {"_Bool", BOOL},        {"char", CHAR},
                 {"short", SHORT},     {"int", INT},           {"long", LONG},
                 {"float", FLOAT},     {"_Float32", FLOAT},    {"double", DOUBLE},
                 {"_Float64", DOUBLE}, {"_Complex", COMPLEX},  {"__complex__", COMPLEX},
                 {"signed", SIGNED},   {"__signed__", SIGNED}, {"unsigned", UNSIGNED}};
    for (int i = 0; i < RF_LEN(words); i++)
        if (rf_token_is(token, words[i].word)) return words[i].weight;
    // It is a macro of <complex.h>, and an ordinary name without that.
    bool is_macro = rf_token_is(token, "complex") && !rf_parse_lookup(p, token) &&
                    !rf_token_among(token + 1, "= ; [");
    return is_macro ? COMPLEX : 0;
}

static const rf_ctype *weighed_type(const rf_token *at, int weight) {
    static const struct {
        int weight;
        rf_ckind kind;
    } types[] = {{VOID, RF_C_VOID},
                 {BOOL, RF_C_BOOL},
                 {CHAR, RF_C_SCHAR},
                 {SHORT, RF_C_SHORT},
                 {SHORT + INT, RF_C_SHORT},
                 {0, RF_C_INT},
                 {INT, RF_C_INT},
                 {LONG, RF_C_LONG},
                 {LONG + INT, RF_C_LONG},
                 {2 * LONG, RF_C_LLONG},
                 {2 * LONG + INT, RF_C_LLONG},
                 {FLOAT, RF_C_FLOAT},
                 {DOUBLE, RF_C_DOUBLE},
                 {LONG + DOUBLE, RF_C_LONG_DOUBLE},
                 {COMPLEX + FLOAT, RF_C_COMPLEX_FLOAT},
                 {COMPLEX, RF_C_COMPLEX_DOUBLE},
                 {COMPLEX + DOUBLE, RF_C_COMPLEX_DOUBLE},
                 {COMPLEX + LONG + DOUBLE, RF_C_COMPLEX_LONG_DOUBLE}};
    if (weight == CHAR) return rf_basic_type(RF_C_CHAR);
    for (int i = 0; i < RF_LEN(types); i++) {
        const rf_ctype *type = rf_basic_type(types[i].kind);
        int sign = weight - types[i].weight;
        if (sign == 0 || (sign == SIGNED && rf_is_signed(type->dtype))) return type;
        if (sign == UNSIGNED && rf_is_signed(type->dtype)) return rf_basic_type(type->kind + 1);
    }
    rf_error_at(at, "these words name no type that devices have");
}

static const rf_ctype *named_type(const rf_parser *p, const rf_token *token) {
    if (token->kind != RF_TOKEN_WORD) return NULL;
    const rf_symbol *symbol = rf_parse_lookup(p, token);
    return symbol ? symbol->type : rf_predefined_type(token);
}

bool rf_parse_starts_type(const rf_parser *p, const rf_token *token) {
    if (token->kind != RF_TOKEN_WORD) return false;
    const rf_symbol *symbol = rf_parse_lookup(p, token);
    if (symbol) return symbol->type != NULL;
    return weight_of(p, token) || rf_predefined_type(token) ||
           rf_token_among(token, "struct union enum typedef static extern __auto_type _Atomic") ||
           rf_token_among(token, const_words) || rf_token_among(token, idle_qualifiers) ||
           rf_token_among(token, idle_specifiers) || rf_token_among(token, typeof_words) ||
           rf_token_among(token, attribute_words);
}

// alignment = "(" (type-name | constant) ")"
static int64_t alignment(rf_parser *p) {
    if (!rf_parse_accept(p, "(")) return DEFAULT_ALIGNMENT;
    const rf_token *at = p->token;
    int64_t align = rf_parse_starts_type(p, at) ? rf_declared_alignment(rf_parse_type_name(p))
                                                : rf_parse_integer(p);
    if (align < 0 || align > MAX_ALIGNMENT || (align & (align - 1)))
        rf_error_at(at, "an alignment must be a power of two, up to %d", MAX_ALIGNMENT);
    rf_parse_expect(p, ")");
    return align;
}

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static int64_t attribute_list(rf_parser *p) {
    int64_t align = 0;
    rf_parse_expect(p, "(");
    rf_parse_expect(p, "(");
    while (!rf_parse_accept(p, ")")) {
        const rf_token *token = p->token;
        p->token = rf_token_skip(token);
        if (rf_token_among(token, "aligned __aligned__")) align = larger(align, alignment(p));
        if (rf_token_among(token, "packed __packed__ cleanup __cleanup__ mode __mode__ vector_size "
                                  "__vector_size__ ext_vector_type"))
            rf_error_at(token, "devices do not have the attribute '%.*s'; do without it",
                        RF_SPELLING(token));
    }
    rf_parse_expect(p, ")");
    return align;
}

int64_t rf_parse_attributes(rf_parser *p) {
    int64_t align = 0;
    while (rf_token_among(p->token, attribute_words))
        align =
            larger(align, rf_token_is(p->token++, "_Alignas") ? alignment(p) : attribute_list(p));
    return align;
}

// typeof = "typeof" "(" (type-name | expression) ")"
static const rf_ctype *typeof_specifier(rf_parser *p) {
    p->token++;
    rf_parse_expect(p, "(");
    const rf_ctype *type = rf_parse_starts_type(p, p->token)
                               ? rf_parse_type_name(p)
                               : rf_parse_type_of(p, rf_parse_expression);
    rf_parse_expect(p, ")");
    return type;
}

static bool qualifier(rf_parser *p, bool *is_const) {
    if (rf_token_among(p->token, const_words))
        *is_const = true;
    else if (!rf_token_among(p->token, idle_qualifiers))
        return false;
    return p->token++;
}

// Takes one specifier that does not name a type.
static bool modifier(rf_parser *p, rf_specifiers *s) {
    if (rf_parse_at(p, "_Atomic")) rf_error_at(p->token, "devices have no _Atomic; leave it out");
    if (rf_parse_accept(p, "typedef")) return s->is_typedef = true;
    if (rf_parse_accept(p, "static")) return s->is_static = true;
    if (rf_parse_accept(p, "extern")) return s->is_extern = true;
    if (rf_token_among(p->token, idle_specifiers)) return p->token++;
    if (!rf_token_among(p->token, attribute_words)) return qualifier(p, &s->is_const);
    const rf_token *token = p->token;
    s->align = larger(s->align, rf_parse_attributes(p));
    for (; token < p->token; token++) s->is_shared |= rf_token_is(token, "rf_shared_");
    return true;
}

// Takes one specifier that names a type by itself.
static bool whole_type(rf_parser *p, const rf_ctype **type) {
    if (rf_token_among(p->token, "struct union"))
        *type = rf_parse_record(p);
    else if (rf_parse_at(p, "enum"))
        *type = rf_parse_enum(p);
    else if (rf_token_among(p->token, typeof_words))
        *type = typeof_specifier(p);
    else if ((*type = named_type(p, p->token)))
        p->token++;
    else
        return rf_parse_accept(p, "__auto_type");
    return true;
}

rf_specifiers rf_parse_specifiers(rf_parser *p) {
    rf_parse_descend(p);
    const rf_token *first = p->token;
    rf_specifiers s = {0};
    int weight = 0;
    while (p->token->kind == RF_TOKEN_WORD) {
        int word = weight_of(p, p->token);
        if (word && (weight / word & 3) == 2) rf_error_at(p->token, "this word is repeated");
        if (word)
            weight += word, p->token++;
        else if (!weight && whole_type(p, &s.type))
            weight = NAMED;
        else if (!modifier(p, &s))
            break;
    }
    if (!weight && p->token->kind == RF_TOKEN_WORD) rf_parse_unknown(p, p->token);
    if (!weight) rf_parse_expected(p, "a type");
    if (weight != NAMED) s.type = weighed_type(first, weight);
    if (s.type && s.is_const) s.type = rf_qualify(p->arena, s.type, true);
    p->depth--;
    return s;
}

static const rf_ctype *specified_type(rf_parser *p) {
    const rf_token *at = p->token;
    const rf_ctype *type = rf_parse_specifiers(p).type;
    if (!type) rf_error_at(at, "__auto_type needs a variable with an initialiser");
    return type;
}

static rf_variable *parameter(rf_parser *p) {
    const rf_token *first = p->token, *name = NULL;
    const rf_ctype *type = rf_parse_declarator(p, specified_type(p), &name);
    rf_parse_attributes(p);
    rf_variable *variable = rf_parse_new_variable(p, name ? name : first, type);
    if (type->kind == RF_C_ARRAY) variable->declared = type;
    if (type->kind == RF_C_ARRAY || type->kind == RF_C_FUNCTION)
        variable->type = rf_pointer_type(p->arena, first, variable->declared ? type->base : type);
    if (name) rf_parse_declare(p, name, (rf_symbol){.variable = variable});
    return variable;
}

// parameters = ("void" | (parameter | "...") ("," (parameter | "..."))*)? ")"
static rf_signature *parameters(rf_parser *p) {
    rf_signature *signature = RF_NEW(p->arena, rf_signature, 1);
    rf_stmt *block = p->block;
    p->block = NULL;
    p->block = signature->extents = rf_parse_new_statement(p, RF_STMT_BLOCK);
    rf_parse_open_scope(p);
    signature->scope = p->scope;
    if (rf_parse_at(p, "void") && rf_token_is(p->token + 1, ")")) p->token++;
    while (!rf_parse_accept(p, ")")) {
        if (signature->params.count) rf_parse_expect(p, ",");
        if (rf_parse_accept(p, "...")) {
            signature->is_variadic = true;
            continue;
        }
        rf_variable *param = parameter(p);
        RF_PUSH(p->arena, signature->params, param);
    }
    rf_parse_close_scope(p);
    p->block = block;
    return signature;
}

// extent = (qualifier | "static")* (assignment | "*")? "]"
static void extent(rf_parser *p, rf_ctype *array) {
    for (bool is_const; qualifier(p, &is_const) || rf_parse_accept(p, "static");) continue;
    array->count = RF_UNKNOWN_COUNT;
    if (rf_parse_accept(p, "]")) return;
    const rf_token *at = p->token;
    bool is_unspecified = rf_parse_at(p, "*") && rf_token_is(at + 1, "]") && p->token++;
    rf_expr *count = is_unspecified ? rf_typed_integer(p, at, RF_C_LONG, 1)
                                    : rf_typed_number(p, rf_parse_assignment(p));
    if (!rf_ctype_is_integer(count->type)) rf_error_at(at, "an array's size must be an integer");
    count = rf_typed_cast(p, count, rf_basic_type(RF_C_LONG));
    uint64_t bits;
    if (rf_constant_bits(count, &bits)) {
        array->count = (int64_t)bits;
        if (array->count < 0) rf_error_at(at, "an array's size cannot be negative");
    } else {
        if (!p->block) rf_error_at(at, "this array's size must be a constant");
        array->extent = rf_parse_temporary(p, count);
    }
    rf_parse_expect(p, "]");
}

// suffixes = ("(" parameters | "[" extent)*
static const rf_ctype *suffixes(rf_parser *p, const rf_ctype *base) {
    const rf_token *at = p->token;
    if (!rf_token_among(at, "( [")) return base;
    rf_parse_descend(p);
    rf_ctype type = {.kind = rf_token_is(p->token++, "(") ? RF_C_FUNCTION : RF_C_ARRAY};
    if (type.kind == RF_C_FUNCTION)
        type.signature = parameters(p);
    else
        extent(p, &type);
    type.base = suffixes(p, base);
    p->depth--;
    return rf_derive_type(p->arena, at, type);
}

// declarator = ("*" qualifier*)* ("(" declarator ")" | name)? suffixes
const rf_ctype *rf_parse_declarator(rf_parser *p, const rf_ctype *type, const rf_token **name) {
    while (rf_parse_at(p, "*")) {
        if (type->kind == RF_C_FUNCTION)
            rf_error_at(p->token, "devices have no function pointers; pass an enum, and choose the "
                                  "function with if or switch");
        type = rf_pointer_type(p->arena, p->token++, type);
        rf_specifiers s = {0};
        while (modifier(p, &s)) continue;
        type = rf_qualify(p->arena, type, s.is_const);
    }
    const rf_token *inner = p->token + 1;
    if (!rf_parse_at(p, "(") || rf_token_is(inner, ")") || rf_parse_starts_type(p, inner)) {
        if (p->token->kind == RF_TOKEN_WORD && !rf_token_among(p->token, attribute_words))
            *name = p->token++;
        return suffixes(p, type);
    }
    // What follows the parentheses applies first.
    rf_parse_descend(p);
    p->token = rf_token_skip(p->token);
    type = suffixes(p, type);
    const rf_token *end = p->token;
    p->token = inner;
    type = rf_parse_declarator(p, type, name);
    rf_parse_expect(p, ")");
    p->token = end;
    p->depth--;
    return type;
}

const rf_ctype *rf_parse_type_name(rf_parser *p) {
    const rf_token *name = NULL;
    const rf_ctype *type = rf_parse_declarator(p, specified_type(p), &name);
    if (name) rf_error_at(name, "a type has no name here");
    return type;
}
