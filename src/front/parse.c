// The parser's cursor and scopes, and its three ways in: a file, a function's body and a map.
#include "front/typing.h"

_Noreturn void rf_parse_expected(const rf_parser *p, const char *what) {
    if (p->token->kind == RF_TOKEN_END) rf_error_at(p->token, "expected %s at the end", what);
    rf_error_at(p->token, "expected %s before '%.*s'", what, RF_SPELLING(p->token));
}

void rf_parse_expect(rf_parser *p, const char *spelling) {
    if (rf_parse_accept(p, spelling)) return;
    rf_text quoted = {.arena = p->arena};
    rf_text_printf(&quoted, "'%s'", spelling);
    rf_parse_expected(p, quoted.data);
}

const rf_token *rf_parse_name(rf_parser *p) {
    if (p->token->kind != RF_TOKEN_WORD) rf_parse_expected(p, "a name");
    return p->token++;
}

void rf_parse_descend(rf_parser *p) {
    if (p->depth++ > RF_MAX_NESTING)
        rf_error_at(p->token, "the code nests deeper than the limit of %d; give its parts names",
                    RF_MAX_NESTING);
}

// The lowering has the same limit, but the whole tree would take seconds to build before that.
void rf_parse_count(rf_parser *p) {
    if (p->function && !p->in_table && ++p->operations > RF_MAX_OPERATIONS)
        rf_error_at(p->token, "this is over the limit of %d operations; repeat code with a loop",
                    RF_MAX_OPERATIONS);
}

void rf_parse_open_scope(rf_parser *p) {
    p->scope = rf_clone(p->arena, &(rf_names){.outer = p->scope}, 1, sizeof *p->scope);
}

void rf_parse_close_scope(rf_parser *p) { p->scope = p->scope->outer; }

const rf_symbol *rf_parse_lookup(const rf_parser *p, const rf_token *name) {
    const rf_symbol *symbol = NULL;
    for (const rf_names *scope = p->scope; scope && !symbol; scope = scope->outer)
        symbol = rf_dict_get(&scope->symbols, name->text, (size_t)name->length);
    return symbol;
}

void rf_parse_declare(rf_parser *p, const rf_token *name, rf_symbol symbol) {
    rf_dict_set(&p->scope->symbols, p->arena, name->text, (size_t)name->length,
                rf_clone(p->arena, &symbol, 1, sizeof symbol));
}

_Noreturn void rf_parse_unknown(const rf_parser *p, const rf_token *name) {
    static const char *const refusals[][2] = {
        {"realloc alloca __builtin_alloca", "use malloc, or a local array"},
        {"omp_get_num_procs omp_get_team_num omp_get_num_teams omp_in_parallel",
         "each trip of a loop is a thread, so use the loop's counter"},
        {"omp_init_lock omp_set_lock omp_unset_lock omp_test_lock omp_destroy_lock omp_lock_t",
         "use an atomic update or a reduction"},
        {"clock clock_t time gettimeofday clock_gettime", "time the call from the host"},
        {"rand random drand48 srand", "use an rf_rng, with rf_draw_uniform"},
        {"asm __asm __asm__", "write it in C"},
        {"__int128 __int128_t __uint128_t", "use 64-bit integers"},
    };
    const char *failure = rf_dict_get(&p->module->failures, name->text, (size_t)name->length);
    for (int i = 0; i < RF_LEN(refusals); i++)
        if (rf_token_among(name, refusals[i][0]))
            rf_error_at(name, "'%.*s' cannot run on a device; %s", RF_SPELLING(name),
                        refusals[i][1]);
    if (failure) rf_abandon(rf_fail(RF_ERR_COMPILE, "%s", failure));
    if (p->module->file)
        rf_error_at(
            name,
            "the device cannot see '%.*s'; leave it to the host or, if it is your own, include "
            "the file that defines it",
            RF_SPELLING(name));
    if (p->in_map && !rf_token_is(name + 1, "("))
        rf_error_at(name,
                    "'%.*s' is not known here; list it among the operands, or move its "
                    "definition inside RF_CODE",
                    RF_SPELLING(name));
    rf_error_at(name, "the device cannot see '%.*s'; move its definition inside RF_CODE",
                RF_SPELLING(name));
}

rf_variable *rf_parse_new_variable(rf_parser *p, const rf_token *token, const rf_ctype *type) {
    rf_variable *variable = RF_NEW(p->arena, rf_variable, 1);
    *variable = (rf_variable){.token = token, .type = type, .name = "temporary"};
    if (token->kind == RF_TOKEN_WORD)
        variable->name = rf_clone_text(p->arena, token->text, (size_t)token->length);
    return variable;
}

static rf_parser parser_in(rf_module *module, const rf_token *token) {
    return (rf_parser){.arena = &module->arena,
                       .lasting = &module->arena,
                       .module = module,
                       .token = token,
                       .scope = &module->scope};
}

// Runs a job, and gives the text of its compile error if it has one.
static const char *try_parsing(void (*job)(void *), rf_parser *p) {
    rf_status status = rf_attempt(job, p);
    if (status == RF_OK) return NULL;
    if (status != RF_ERR_COMPILE) rf_abandon(status);
    rf_failure_forget();
    return rf_clone_text(p->arena, rf_failure_text(), strlen(rf_failure_text()));
}

// ---- Files

static bool is_attribute(const rf_token *token) {
    return rf_token_among(token, "__attribute__ __attribute");
}

// Finds the end of a declaration without understanding it. If it defines a function, its tokens
// are marked with that function's name.
static rf_token *delimit(rf_arena *arena, rf_token *first) {
    if (rf_token_is(first, "_Pragma")) return first + (rf_token_skip(first + 1) - first);
    const rf_token *token = first, *name = NULL, *previous = first;
    for (bool initializes = false; token->kind != RF_TOKEN_END; token = rf_token_skip(token)) {
        if (rf_token_is(token, ";")) return first + (token + 1 - first);
        initializes |= rf_token_is(token, "=");
        if (rf_token_is(token, "{") && name && !initializes) break;
        if (rf_token_is(token, "(") && !is_attribute(previous))
            name = previous;
        else if (token->kind == RF_TOKEN_WORD && !is_attribute(token))
            name = NULL;
        previous = token;
    }
    if (token->kind == RF_TOKEN_END || !name) return first + (token - first);
    const char *function = rf_clone_text(arena, name->text, (size_t)name->length);
    for (token = rf_token_skip(token); first < token; first++)
        first->function = name->kind == RF_TOKEN_WORD ? function : NULL;
    return first;
}

// Blames the failure for any later use of a name that the declaration may have meant to declare.
static void blame(rf_module *module, const rf_token *token, const rf_token *end,
                  const char *failure) {
    while (token < end) {
        if (token->kind == RF_TOKEN_WORD)
            rf_dict_set(&module->failures, &module->arena, token->text, (size_t)token->length,
                        (void *)failure);
        bool hides_names = token->function || !rf_token_is(token, "{");
        token = hides_names ? rf_token_skip(token) : token + 1;
    }
}

static void external_declaration(void *p) {
    if (rf_parse_at(p, "_Pragma"))
        rf_parse_pragma(p);
    else
        rf_parse_declaration(p);
}

void rf_parse_file(rf_module *module, rf_token *tokens) {
    while (tokens->kind != RF_TOKEN_END) {
        if (rf_token_is(tokens, "#"))
            rf_error_at(tokens, "this text is not preprocessed, so it cannot have directives");
        rf_token *end = delimit(&module->arena, tokens);
        rf_parser p = parser_in(module, tokens);
        const char *failure =
            rf_token_is(tokens, ";") ? NULL : try_parsing(external_declaration, &p);
        if (failure) blame(module, tokens, end, failure);
        tokens = end;
    }
}

// ---- Bodies

static void function_body(void *context) {
    rf_parser *p = context;
    p->function->labels.count = p->function->return_count = 0;
    rf_stmt *body = rf_parse_block(p);
    rf_parse_resolve_gotos(p);
    if (p->reads_clock) rf_check_timers(p->arena, body);
    if (p->function->is_for_team) rf_parse_share_out(p, body);
    p->function->body = body;
}

void rf_parse_body(rf_function *function) {
    if (!function->body && !function->failure) {
        rf_parser p = parser_in(function->module, function->definition);
        p.function = function;
        p.scope = function->type->signature->scope;
        function->failure = try_parsing(function_body, &p);
    }
    if (function->failure) rf_abandon(rf_fail(RF_ERR_COMPILE, "%s", function->failure));
}

// ---- Maps

static const rf_token *tokens_of(rf_arena *arena, const char *text, const char *what) {
    if (strlen(text) > RF_MAX_SOURCE_BYTES)
        rf_abandon(rf_fail(RF_ERR_COMPILE, "%s is over the limit of 4 MiB; split it", what));
    return rf_tokenize(
        arena, rf_clone(arena, &(rf_origin){.text = text, .file = what}, 1, sizeof(rf_origin)));
}

static rf_signature *operands(rf_parser *p, int count, const rf_operand_type *types) {
    rf_signature *signature = RF_NEW(p->arena, rf_signature, 1);
    for (int i = 0; i < count; i++) {
        if (i > 0) rf_parse_expect(p, ",");
        const rf_token *name = p->token;
        if (name->kind != RF_TOKEN_WORD ||
            (name[1].kind != RF_TOKEN_END && !rf_token_is(name + 1, ",")))
            rf_error_at(name, "an operand must be a plain name; put this one in a variable");
        rf_variable *operand = rf_parse_new_variable(p, p->token++, rf_ctype_of(types[i].type));
        operand->is_operand = true;
        operand->weak = types[i].weak;
        rf_parse_declare(p, name, (rf_symbol){.variable = operand});
        RF_PUSH(p->arena, signature->params, operand);
    }
    if (p->token->kind != RF_TOKEN_END) rf_error_at(p->token, "there are more names than operands");
    return signature;
}

rf_function *rf_parse_map(rf_arena *arena, rf_arena *lasting, rf_module *module,
                          const char *expression, const char *names, int count,
                          const rf_operand_type *types) {
    rf_parser p = parser_in(module, tokens_of(arena, names, "the list of operands"));
    p.arena = arena, p.lasting = lasting, p.in_map = true;
    rf_parse_open_scope(&p);
    rf_ctype *type = RF_NEW(arena, rf_ctype, 1);
    *type = (rf_ctype){.kind = RF_C_FUNCTION, .signature = operands(&p, count, types)};
    p.function = RF_NEW(arena, rf_function, 1);
    *p.function = (rf_function){.name = "map", .type = type, .module = module, .return_count = 1};

    p.token = tokens_of(arena, expression, "the expression");
    p.block = p.function->body = rf_parse_new_statement(&p, RF_STMT_BLOCK);
    const rf_token *first = p.token;
    rf_expr *value = rf_typed_number(&p, rf_parse_expression(&p));
    if (p.token->kind != RF_TOKEN_END) rf_parse_expected(&p, "an operator");
    rf_parse_resolve_gotos(&p);
    rf_stmt *result = rf_parse_new_statement(&p, RF_STMT_RETURN);
    result->value = value;
    result->place = rf_token_place(lasting, first, p.token - 1);
    type->base = value->type;
    return p.function;
}
