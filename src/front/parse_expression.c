// Expressions, with the extensions that the host's headers expand to.
#include <assert.h>

#include "front/lower.h"
#include "front/typing.h"

typedef struct {
    const char *symbol;
    int precedence;
    rf_op op;
} binary_operator;

enum { LOGICAL_OR = 1, LOGICAL_AND };

// > and >= are < and <= with their operands exchanged.
static const binary_operator operators[] = {{"*", 10, RF_OP_MUL},
                                            {"/", 10, RF_OP_DIV},
                                            {"%", 10, RF_OP_REM},
                                            {"+", 9, RF_OP_ADD},
                                            {"-", 9, RF_OP_SUB},
                                            {"<<", 8, RF_OP_SHL},
                                            {">>", 8, RF_OP_SHR},
                                            {"<", 7, RF_OP_LT},
                                            {"<=", 7, RF_OP_LE},
                                            {">", 7, RF_OP_LT},
                                            {">=", 7, RF_OP_LE},
                                            {"==", 6, RF_OP_EQ},
                                            {"!=", 6, RF_OP_NE},
                                            {"&", 5, RF_OP_AND},
                                            {"^", 4, RF_OP_XOR},
                                            {"|", 3, RF_OP_OR},
                                            {"&&", LOGICAL_AND, RF_OP_AND},
                                            {"||", LOGICAL_OR, RF_OP_OR}};

static rf_expr *unary(rf_parser *p);

static rf_expr *size_value(rf_parser *p, rf_expr *e) {
    return rf_typed_weak(p, p->in_map ? e : rf_typed_cast(p, e, rf_basic_type(RF_C_ULONG)));
}

static void skip_argument(rf_parser *p) {
    while (!rf_token_among(p->token, ", )")) p->token = rf_token_skip(p->token);
}

// Parses the argument that was skipped at `first`.
static rf_expr *chosen_argument(rf_parser *p, const rf_token *first) {
    const rf_token *end = p->token;
    p->token = first;
    rf_expr *e = rf_parse_assignment(p);
    if (!rf_token_among(p->token, ", )")) rf_parse_expected(p, "',' or ')'");
    p->token = end;
    return e;
}

// generic = assignment ("," (type-name | "default") ":" assignment)+
// What is not chosen is not read, since it often names functions of long doubles.
static rf_expr *generic_selection(rf_parser *p, const rf_token *at) {
    const rf_ctype *type = rf_typed_value(p, rf_parse_assignment(p))->type;
    const rf_token *match = NULL, *fallback = NULL;
    while (rf_parse_accept(p, ",")) {
        const rf_ctype *offered = rf_parse_accept(p, "default") ? NULL : rf_parse_type_name(p);
        rf_parse_expect(p, ":");
        if (!offered) fallback = p->token;
        if (offered && !offered->is_const && rf_types_compatible(type, offered)) match = p->token;
        skip_argument(p);
    }
    if (!match && !fallback) rf_error_at(at, "no choice of this _Generic fits; add a default");
    return chosen_argument(p, match ? match : fallback);
}

// choose = constant "," assignment "," assignment
static rf_expr *constant_choice(rf_parser *p, const rf_token *at) {
    (void)at;
    bool holds = rf_parse_integer(p) != 0;
    const rf_token *choices[2];
    for (int i = 0; i < 2; i++) {
        rf_parse_expect(p, ",");
        choices[i] = p->token;
        skip_argument(p);
    }
    return chosen_argument(p, choices[!holds]);
}

// compatible = type-name "," type-name
static rf_expr *compatibility(rf_parser *p, const rf_token *at) {
    const rf_ctype *a = rf_parse_type_name(p);
    rf_parse_expect(p, ",");
    return rf_typed_integer(p, at, RF_C_INT, rf_types_compatible(a, rf_parse_type_name(p)));
}

// offsetof = type-name "," name ("." name | "[" constant "]")*
static rf_expr *member_offset(rf_parser *p, const rf_token *at) {
    const rf_ctype *type = rf_parse_type_name(p);
    rf_parse_expect(p, ",");
    uint64_t offset = 0;
    do {
        rf_expr *whole = rf_typed_node(p, RF_EXPR_LITERAL, at, type, NULL, NULL);
        const rf_expr *e = rf_typed_member(p, rf_parse_name(p), whole);
        for (type = e->type; e != whole; e = e->a) offset += (uint64_t)e->member->offset;
        while (type->kind == RF_C_ARRAY && rf_parse_accept(p, "[")) {
            type = type->base;
            offset += (uint64_t)rf_parse_integer(p) * (uint64_t)rf_size_in_bytes(type);
            rf_parse_expect(p, "]");
        }
    } while (rf_parse_accept(p, "."));
    return size_value(p, rf_typed_integer(p, at, RF_C_LONG, (int64_t)offset));
}

// arguments = (assignment ("," assignment)*)?
static rf_expr **arguments(rf_parser *p, int *count) {
    RF_LIST(rf_expr *) list = {0};
    while (!rf_parse_at(p, ")")) {
        if (list.count && !rf_parse_accept(p, ",")) rf_parse_expected(p, "',' or ')'");
        rf_expr *argument = rf_typed_value(p, rf_parse_assignment(p));
        RF_PUSH(p->arena, list, argument);
    }
    *count = list.count;
    return list.at;
}

// GCC's <tgmath.h>: the function for each type, float and then double first, and the arguments,
// which it always parenthesises.
static rf_expr *type_generic_call(rf_parser *p, const rf_token *at) {
    (void)at;
    rf_parse_name(p);
    rf_parse_expect(p, ",");
    const rf_token *name = p->token;
    while (p->token->kind == RF_TOKEN_WORD && rf_token_is(p->token + 1, ",")) p->token += 2;
    int count;
    rf_expr **values = arguments(p, &count);
    return rf_builtin_call(p, name, true, count, values);
}

// Names that look like calls, but do not take plain values.
static rf_expr *special_form(rf_parser *p, const rf_token *name) {
    static const struct {
        const char *names;
        rf_expr *(*parse)(rf_parser *, const rf_token *);
    } forms[] = {{"_Generic", generic_selection},
                 {"__builtin_choose_expr", constant_choice},
                 {"__builtin_types_compatible_p", compatibility},
                 {"__builtin_offsetof offsetof", member_offset},
                 {"__builtin_tgmath", type_generic_call}};
    for (int i = 0; i < RF_LEN(forms); i++) {
        if (!rf_token_among(name, forms[i].names)) continue;
        rf_parse_expect(p, "(");
        rf_expr *e = forms[i].parse(p, name);
        rf_parse_expect(p, ")");
        return e;
    }
    return NULL;
}

static rf_expr *function_name(rf_parser *p, const rf_token *name, rf_function *function) {
    rf_expr *e = rf_typed_node(p, RF_EXPR_FUNCTION, name,
                               function ? function->type : rf_basic_type(RF_C_VOID), NULL, NULL);
    e->function = function;
    return e;
}

static rf_expr *identifier(rf_parser *p) {
    const rf_token *name = p->token;
    const rf_symbol *symbol = rf_parse_lookup(p, name);
    if (symbol && symbol->type) rf_parse_expected(p, "a value");
    p->token++;
    if (symbol && symbol->variable) return rf_typed_variable(p, name, symbol->variable);
    if (symbol && symbol->constant) {
        rf_expr *e = rf_clone(p->arena, symbol->constant, 1, sizeof *e);
        e->token = name;
        return rf_typed_weak(p, e);
    }
    if (symbol && symbol->function->definition) return function_name(p, name, symbol->function);
    rf_expr *e = special_form(p, name);
    if (!e) e = rf_predefined_constant(p, name);
    if (e) return e;
    if (p->function && rf_token_among(name, "__func__ __FUNCTION__ __PRETTY_FUNCTION__"))
        return rf_typed_string(p, name, rf_basic_type(RF_C_CHAR), p->function->name,
                               (int64_t)strlen(p->function->name) + 1);
    // A file must declare what it calls in another, and a function in RF_CODE needs no such thing.
    bool may_link = p->function && (symbol || !p->module->file) && rf_token_is(name + 1, "(");
    // The user's own `popcount` comes before Rafter's.
    if ((rf_intrinsic_exists(name) || rf_builtin_exists(p, name)) &&
        !(may_link && rf_module_exports(p->module, name->text, (size_t)name->length)))
        return function_name(p, name, NULL);
    rf_function *linked =
        may_link ? rf_module_link(p->module, name->text, (size_t)name->length) : NULL;
    if (linked) return function_name(p, name, linked);
    if (rf_parse_starts_type(p, name)) rf_error_at(name, "expected a value, not a type");
    rf_parse_unknown(p, name);
}

// The value of the last statement passes through a variable, since labels may end its scope in IR.
static rf_expr *statement_expression(rf_parser *p, const rf_token *at) {
    if (!p->function) rf_error_at(at, "a statement expression must be inside a function");
    rf_expr *e = rf_typed_node(p, RF_EXPR_STATEMENTS, at, rf_basic_type(RF_C_VOID), NULL, NULL);
    e->body = rf_parse_block(p);
    rf_stmt *last = e->body->items.count ? e->body->items.at[e->body->items.count - 1] : NULL;
    if (!last || last->kind != RF_STMT_EXPRESSION || last->value->type->kind == RF_C_VOID) return e;
    last->kind = RF_STMT_DECLARATION;
    last->variable = rf_parse_new_variable(p, at, last->value->type);
    rf_parse_initialize(p, last->variable, last->value);
    e->a = rf_typed_variable(p, at, last->variable);
    e->type = e->a->type;
    e->weak = last->value->weak;
    return e;
}

// primary = literal | name | "(" (expression | block) ")"
static rf_expr *primary(rf_parser *p) {
    const rf_token *at = p->token;
    assert(at);
    if (at->kind == RF_TOKEN_WORD) return identifier(p);
    if (at->kind != RF_TOKEN_PUNCTUATOR && at->kind != RF_TOKEN_END) return rf_parse_literal(p);
    if (!rf_parse_accept(p, "(")) rf_parse_expected(p, "a value");
    rf_expr *e = rf_parse_at(p, "{") ? statement_expression(p, at) : rf_parse_expression(p);
    rf_parse_expect(p, ")");
    return e;
}

static rf_expr *call(rf_parser *p, rf_expr *callee) {
    if (callee->kind != RF_EXPR_FUNCTION)
        rf_error_at(callee->token, "%s",
                    callee->type->kind == RF_C_POINTER
                        ? "devices have no function pointers; call the function by its name"
                        : "this is not a function, so it cannot be called");
    // Apple's macros cast to long double for these, in a branch that a float or double never takes.
    if (rf_token_among(callee->token, "__inline_isnanl __inline_isinfl __inline_isfinitel "
                                      "__inline_isnormall __inline_signbitl __fpclassifyl") &&
        rf_parse_at(p, "(") && rf_token_is(p->token + 1, "long"))
        p->token = rf_token_skip(p->token);
    int count;
    rf_expr **values = arguments(p, &count);
    rf_parse_expect(p, ")");
    if (callee->function) return rf_typed_call(p, callee->token, callee->function, count, values);
    return rf_intrinsic_exists(callee->token)
               ? rf_intrinsic_call(p, callee->token, count, values)
               : rf_builtin_call(p, callee->token, false, count, values);
}

static rf_expr *step(rf_parser *p, const rf_token *at, rf_expr *e) {
    return rf_typed_update(p, at, rf_token_is(at, "++") ? RF_OP_ADD : RF_OP_SUB, e,
                           rf_typed_integer(p, at, RF_C_INT, 1));
}

// postfix = ("[" expression "]" | "(" arguments ")" | ("." | "->") name | "++" | "--")*
static rf_expr *postfix(rf_parser *p, rf_expr *e) {
    for (;; rf_parse_count(p)) {
        const rf_token *at = p->token;
        if (rf_parse_accept(p, "[")) {
            e = rf_typed_binary(p, at, RF_OP_ADD, e, rf_parse_expression(p));
            e = rf_typed_dereference(p, at, e);
            rf_parse_expect(p, "]");
        } else if (rf_parse_accept(p, "(")) {
            e = call(p, e);
        } else if (rf_parse_accept(p, ".")) {
            e = rf_typed_member(p, rf_parse_name(p), e);
        } else if (rf_parse_accept(p, "->")) {
            e = rf_typed_member(p, rf_parse_name(p), rf_typed_dereference(p, at, e));
        } else if (rf_parse_accept(p, "++") || rf_parse_accept(p, "--")) {
            e = step(p, at, e);
            e->gives_previous = true;
        } else {
            return e;
        }
    }
}

const rf_ctype *rf_parse_type_of(rf_parser *p, rf_expr *(*parse)(rf_parser *)) {
    bool outer = p->in_operand_of_type;
    p->in_operand_of_type = true;
    const rf_ctype *type = parse(p)->type;
    p->in_operand_of_type = outer;
    return type;
}

static int statement_count(const rf_parser *p) { return p->block ? p->block->items.count : 0; }

// A type declares its variable extents in the present block. In an expression they must be found
// where it runs, so this takes out those that follow the first so many statements.
static const rf_stmt *take_extents(rf_parser *p, int earlier) {
    if (p->in_operand_of_type || statement_count(p) == earlier) return NULL;
    rf_stmt *extents = rf_clone(p->arena, &(rf_stmt){.kind = RF_STMT_BLOCK}, 1, sizeof *extents);
    for (int i = earlier; i < p->block->items.count; i++)
        RF_PUSH(p->arena, extents->items, p->block->items.at[i]);
    p->block->items.count = earlier;
    return extents;
}

static rf_expr *compound_literal(rf_parser *p, const rf_token *at, const rf_ctype *type,
                                 const rf_stmt *extents) {
    rf_variable *variable = rf_parse_new_variable(p, at, type);
    if (!p->function) {
        variable->is_static = variable->is_defined = true;
        variable->type = rf_qualify(p->arena, type, true);
    }
    rf_parse_initializer(p, variable);
    rf_expr *e = rf_typed_variable(p, at, variable);
    if (p->function) e->kind = RF_EXPR_COMPOUND;
    e->extents = extents;
    return postfix(p, e);
}

static bool at_parenthesised_type(const rf_parser *p) {
    return rf_parse_at(p, "(") && rf_parse_starts_type(p, p->token + 1);
}

static const rf_ctype *parenthesised_type(rf_parser *p) {
    p->token++;
    const rf_ctype *type = rf_parse_type_name(p);
    rf_parse_expect(p, ")");
    return type;
}

// cast = "(" type-name ")" (unary | initialiser postfix)
static rf_expr *cast(rf_parser *p) {
    const rf_token *at = p->token;
    // Clang's <tgmath.h> casts arguments to the type that a generic call finds for itself.
    if (rf_token_is(at + 1, "__typeof__") && rf_token_is(at + 2, "(") &&
        rf_token_is(at + 3, "__tg_promote")) {
        p->token = rf_token_skip(at);
        return unary(p);
    }
    int earlier = statement_count(p);
    const rf_ctype *type = parenthesised_type(p);
    const rf_stmt *extents = take_extents(p, earlier);
    if (rf_parse_at(p, "{")) return compound_literal(p, at, type, extents);
    if (type->kind != RF_C_VOID) rf_require_storable(at + 1, type);
    rf_expr *e = unary(p);
    // GCC's <float.h> spells its constants this way.
    bool is_constant = e->type->kind == RF_C_LONG_DOUBLE && type->kind == RF_C_DOUBLE;
    e = rf_typed_cast(p, e, rf_qualify(p->arena, type, false));
    if (type->kind == RF_C_POINTER) e->extents = extents;
    if (e->kind == RF_EXPR_CAST) e->is_written = true;
    return is_constant ? rf_typed_weak(p, e) : e;
}

// measure = ("sizeof" | "_Alignof") ("(" type-name ")" | unary)
static rf_expr *measure(rf_parser *p, const rf_token *at) {
    bool names_type = at_parenthesised_type(p) && !rf_token_is(rf_token_skip(p->token), "{");
    int earlier = statement_count(p);
    const rf_ctype *type = names_type ? parenthesised_type(p) : rf_parse_type_of(p, unary);
    rf_expr *e = rf_token_is(at, "sizeof")
                     ? rf_typed_size(p, at, type, 1)
                     : rf_typed_integer(p, at, RF_C_LONG, rf_declared_alignment(type));
    e->extents = take_extents(p, earlier);
    return size_value(p, e);
}

static rf_expr *prefixed(rf_parser *p) {
    const rf_token *at = p->token;
    if (at_parenthesised_type(p)) return cast(p);
    if (rf_parse_accept(p, "&")) return rf_typed_address(p, at, unary(p));
    if (rf_parse_accept(p, "*")) return rf_typed_dereference(p, at, unary(p));
    if (rf_token_among(at, "+ - ~ ! ++ --")) rf_parse_count(p);
    if (rf_token_among(at, "+ - ~ !") && p->token++) return rf_typed_unary(p, at, unary(p));
    if (rf_token_among(at, "++ --") && p->token++) return step(p, at, unary(p));
    if (rf_token_among(at, "sizeof _Alignof __alignof__ __alignof") && p->token++)
        return measure(p, at);
    if (rf_token_among(at, "__real__ __real __imag__ __imag") && p->token++)
        return rf_typed_part(p, at, unary(p), rf_token_among(at, "__imag__ __imag"));
    return postfix(p, primary(p));
}

static rf_expr *nested(rf_parser *p, rf_expr *(*parse)(rf_parser *)) {
    rf_parse_descend(p);
    rf_expr *e = parse(p);
    p->depth--;
    return e;
}

static rf_expr *unary(rf_parser *p) { return nested(p, prefixed); }

static const binary_operator *find_operator(const rf_token *token) {
    for (int i = 0; i < RF_LEN(operators); i++)
        if (rf_token_is(token, operators[i].symbol)) return &operators[i];
    return NULL;
}

static rf_expr *binary(rf_parser *p, int least_precedence) {
    rf_expr *e = unary(p);
    for (;; rf_parse_count(p)) {
        const rf_token *at = p->token;
        const binary_operator *o = find_operator(at);
        if (!o || o->precedence < least_precedence) return e;
        p->token++;
        if (rf_token_is(at, "*") && at[1].text == at->text + 1 && p->in_map &&
            rf_token_is(at + 1, "*"))
            rf_error_at(at, "C has no '**'; use pow(x, y)");
        rf_expr *right = binary(p, o->precedence + 1);
        if (o->precedence <= LOGICAL_AND)
            e = rf_typed_logical(p, at, o->op, e, right);
        else if (rf_token_among(at, "> >="))
            e = rf_typed_binary(p, at, o->op, right, e);
        else
            e = rf_typed_binary(p, at, o->op, e, right);
    }
}

// conditional = binary ("?" expression ":" conditional)?
static rf_expr *conditional(rf_parser *p) {
    rf_expr *e = binary(p, LOGICAL_OR);
    const rf_token *at = p->token;
    if (!rf_parse_accept(p, "?")) return e;
    rf_parse_count(p);
    rf_expr *yes = nested(p, rf_parse_expression);
    rf_parse_expect(p, ":");
    return rf_typed_choice(p, at, e, yes, nested(p, conditional));
}

// assignment = conditional (("=" | "+=" | ...) assignment)?
rf_expr *rf_parse_assignment(rf_parser *p) {
    rf_expr *e = conditional(p);
    const rf_token *at = p->token;
    if (!rf_token_among(at, "= += -= *= /= %= <<= >>= &= ^= |=")) return e;
    p->token++;
    rf_parse_count(p);
    rf_expr *value = nested(p, rf_parse_assignment);
    if (at->length == 1) return rf_typed_assign(p, at, e, value);
    rf_token symbol = *at;
    symbol.length--;
    return rf_typed_update(p, at, find_operator(&symbol)->op, e, value);
}

// expression = assignment ("," assignment)*
rf_expr *rf_parse_expression(rf_parser *p) {
    rf_expr *e = rf_parse_assignment(p);
    for (; rf_parse_at(p, ","); rf_parse_count(p)) {
        const rf_token *at = p->token++;
        rf_expr *right = rf_typed_value(p, rf_parse_assignment(p));
        e = rf_typed_node(p, RF_EXPR_COMMA, at, right->type, rf_typed_value(p, e), right);
        e->weak = right->weak;
    }
    return e;
}

rf_expr *rf_parse_constant(rf_parser *p) {
    const rf_token *at = p->token;
    rf_expr *e = rf_typed_value(p, conditional(p));
    uint64_t bits;
    if (!rf_ctype_is_integer(e->type) || !rf_constant_bits(e, &bits))
        rf_error_at(at, "a constant integer is needed here");
    return rf_typed_integer(p, at, e->type->kind, (int64_t)bits);
}

int64_t rf_parse_integer(rf_parser *p) {
    const rf_expr *e = rf_parse_constant(p);
    return rf_scalar_to_int(e->type->dtype, e->bits[0]);
}
