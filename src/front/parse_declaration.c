// Declarations of variables, functions and typedefs, in a block or at file scope.
#include "front/typing.h"

bool rf_parse_static_assert(rf_parser *p) {
    const rf_token *at = p->token;
    if (!rf_token_among(at, "_Static_assert static_assert")) return false;
    p->token++;
    rf_parse_expect(p, "(");
    bool holds = rf_parse_integer(p) != 0;
    const rf_token *message = rf_parse_accept(p, ",") ? p->token : at;
    while (p->token->kind == RF_TOKEN_STRING) p->token++;
    if (!holds) rf_error_at(at, "a static assertion fails: %.*s", RF_SPELLING(message));
    rf_parse_expect(p, ")");
    rf_parse_expect(p, ";");
    return true;
}

static void add_declaration(rf_parser *p, const rf_token *first, rf_variable *variable) {
    rf_stmt *s = rf_parse_new_statement(p, RF_STMT_DECLARATION);
    s->variable = variable;
    s->first = first;
    s->last = p->token - 1;
    s->place = rf_token_place(p->lasting, first, s->last);
}

rf_variable *rf_parse_temporary(rf_parser *p, rf_expr *value) {
    rf_variable *variable = rf_parse_new_variable(p, value->token, value->type);
    rf_parse_initialize(p, variable, value);
    add_declaration(p, value->token, variable);
    return variable;
}

// What the name means at file scope.
static rf_symbol external(const rf_parser *p, const rf_token *name) {
    const rf_symbol *symbol =
        rf_dict_get(&p->module->scope.symbols, name->text, (size_t)name->length);
    return symbol ? *symbol : (rf_symbol){0};
}

static rf_function *declare_function(rf_parser *p, const rf_token *name, const rf_ctype *type) {
    rf_function *function = external(p, name).function;
    if (!function) {
        function = RF_NEW(p->arena, rf_function, 1);
        *function = (rf_function){.name = rf_clone_text(p->arena, name->text, (size_t)name->length),
                                  .type = type,
                                  .module = p->module,
                                  .is_shipped = p->module->is_shipped};
    }
    rf_parse_declare(p, name, (rf_symbol){.function = function});
    return function;
}

static void define_function(rf_parser *p, rf_specifiers s, const rf_token *name,
                            const rf_ctype *type) {
    if (p->function) rf_error_at(name, "devices have no nested functions; move this one out");
    rf_function *function = declare_function(p, name, type);
    if (function->definition) rf_error_at(name, "'%s' is defined twice", function->name);
    function->type = type;
    function->definition = p->token;
    function->is_internal = s.is_static;
}

static void declare_static(rf_parser *p, rf_specifiers s, const rf_token *name,
                           const rf_ctype *type) {
    rf_variable *variable = !p->function || s.is_extern ? external(p, name).variable : NULL;
    if (!variable) variable = rf_parse_new_variable(p, name, type);
    variable->is_static = true;
    rf_parse_declare(p, name, (rf_symbol){.variable = variable});
    if (rf_has_variable_size(type)) rf_error_at(name, "a static array's size must be a constant");
    bool initializes = rf_parse_accept(p, "=");
    if (!initializes && (s.is_extern || variable->is_defined)) return;
    if (p->function && s.is_extern) rf_error_at(name, "this cannot be both extern and initialised");
    variable->is_defined = false;
    variable->definer = p->module;
    // An earlier declaration may have given the size.
    if (type->count != RF_UNKNOWN_COUNT || !rf_types_compatible(type, variable->type))
        variable->type = type;
    bool in_table = p->in_table;
    p->in_table = true;
    if (initializes) rf_parse_initializer(p, variable);
    p->in_table = in_table;
    rf_require_storable(name, variable->type);
    variable->is_defined = true;
    variable->is_shared = s.is_shared;
    if (s.is_shared && initializes)
        rf_error_at(name, "shared memory starts unset; have the threads fill it");
    if (p->module->file && !s.is_shared) variable->file = p->module;
}

static void declare_automatic(rf_parser *p, const rf_token *first, const rf_token *name,
                              const rf_ctype *type) {
    rf_variable *variable = rf_parse_new_variable(p, name, type);
    rf_parse_declare(p, name, (rf_symbol){.variable = variable});
    if (rf_parse_accept(p, "=")) rf_parse_initializer(p, variable);
    rf_require_storable(name, variable->type);
    add_declaration(p, first, variable);
}

// deduced = name "=" assignment
static void declare_deduced(rf_parser *p, const rf_token *first, rf_specifiers s) {
    const rf_token *name = rf_parse_name(p);
    rf_parse_attributes(p);
    rf_parse_expect(p, "=");
    rf_expr *value = rf_typed_value(p, rf_parse_assignment(p));
    rf_require_storable(name, value->type);
    rf_variable *variable =
        rf_parse_new_variable(p, name, rf_qualify(p->arena, value->type, s.is_const));
    variable->is_static = variable->is_defined = s.is_static || !p->function;
    variable->weak = value->weak;
    rf_parse_initialize(p, variable, value);
    rf_parse_declare(p, name, (rf_symbol){.variable = variable});
    if (!variable->is_static) add_declaration(p, first, variable);
}

static void define_type(rf_parser *p, const rf_token *name, const rf_ctype *type, int64_t align) {
    if (align) {
        rf_ctype *aligned = rf_clone(p->arena, type, 1, sizeof *type);
        aligned->asked_align = align;
        type = aligned;
    }
    rf_parse_declare(p, name, (rf_symbol){.type = type});
}

// Gives false after the head of a function's definition.
static bool init_declarator(rf_parser *p, const rf_token *first, rf_specifiers s) {
    const rf_token *name = NULL;
    const rf_ctype *type = rf_parse_declarator(p, s.type, &name);
    if (!name) rf_parse_expected(p, "a name");
    int64_t align = rf_parse_attributes(p);
    if (s.is_typedef) {
        define_type(p, name, type, align > s.align ? align : s.align);
    } else if (type->kind == RF_C_FUNCTION && rf_parse_at(p, "{")) {
        define_function(p, s, name, type);
        return false;
    } else if (type->kind == RF_C_FUNCTION) {
        declare_function(p, name, type);
    } else if (s.is_static || s.is_extern || !p->function) {
        declare_static(p, s, name, type);
    } else {
        declare_automatic(p, first, name, type);
    }
    return true;
}

// declaration = static-assert | specifiers (init-declarator ("," init-declarator)*)? ";"
void rf_parse_declaration(rf_parser *p) {
    if (rf_parse_static_assert(p)) return;
    const rf_token *first = p->token;
    rf_specifiers s = rf_parse_specifiers(p);
    if (rf_parse_accept(p, ";")) return;
    do {
        if (!s.type)
            declare_deduced(p, first, s);
        else if (!init_declarator(p, first, s))
            return;
    } while (rf_parse_accept(p, ","));
    rf_parse_expect(p, ";");
}
