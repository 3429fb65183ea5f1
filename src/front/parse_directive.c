// The words and clauses of a pragma. Whatever is not listed here might change the meaning.
#include "front/directive.h"
#include "front/typing.h"

static const struct {
    const char *directives, *idle_clauses;
} families[] = {
    {"parallel teams target for distribute loop simd data enter exit update single master masked "
     "barrier flush atomic critical threadprivate unroll sections section",
     "shared schedule dist_schedule num_threads num_teams thread_limit proc_bind nowait if map to "
     "from device defaultmap is_device_ptr use_device_ptr safelen simdlen aligned nontemporal "
     "order bind copyin copyprivate hint seq_cst relaxed update capture compare full partial"},
    {"parallel kernels loop data enter exit update wait cache atomic declare routine",
     "gang worker vector tile num_gangs num_workers vector_length async wait if if_present copy "
     "copyin copyout create present deviceptr delete finalize attach detach no_create pcopy "
     "pcopyin "
     "pcopyout pcreate present_or_copy present_or_copyin present_or_copyout present_or_create self "
     "host device device_type update capture"}};

static void skip_argument(rf_parser *p) {
    if (rf_parse_at(p, "(")) p->token = rf_token_skip(p->token);
}

// An array's section is passed over, since the clause can as well apply to all of it.
static rf_expr *listed_variable(rf_parser *p) {
    const rf_token *name = rf_parse_name(p);
    const rf_symbol *symbol = rf_parse_lookup(p, name);
    if (!symbol) rf_parse_unknown(p, name);
    if (!symbol->variable) rf_error_at(name, "'%.*s' is not a variable", RF_SPELLING(name));
    while (rf_parse_at(p, "[")) p->token = rf_token_skip(p->token);
    return rf_typed_variable(p, name, symbol->variable);
}

static rf_clause reduction_operator(rf_parser *p) {
    static const struct {
        const char *symbols;
        rf_op op;
    } operators[] = {{"+ -", RF_OP_ADD},    {"*", RF_OP_MUL}, {"min &&", RF_OP_MIN},
                     {"max ||", RF_OP_MAX}, {"&", RF_OP_AND}, {"|", RF_OP_OR},
                     {"^", RF_OP_XOR}};
    const rf_token *symbol = p->token++;
    for (int i = 0; i < RF_LEN(operators); i++)
        if (rf_token_among(symbol, operators[i].symbols) && rf_parse_accept(p, ":"))
            return (rf_clause){.op = operators[i].op,
                               .is_logical = rf_token_among(symbol, "&& ||")};
    rf_error_at(symbol,
                "a device can reduce only by + - * min max & | ^ && or ||, followed by ':'");
}

static void check_reduction(rf_clause *clause) {
    const rf_ctype *type = clause->name->type,
                   *element = rf_innermost(type->base ? type->base : type);
    rf_dtype dtype = element->dtype;
    bool fits = rf_ops[clause->op].takes == RF_CLASS_BITS
                    ? rf_ctype_is_integer(element)
                    : !rf_is_complex(dtype) || clause->op == RF_OP_ADD ||
                          (clause->op == RF_OP_MUL && !type->base);
    if (!dtype || element->is_const || !fits)
        rf_error_at(clause->name->token, "a device cannot reduce '%s' in this way, given its type",
                    clause->name->variable->name);
    clause->kind = type->base ? RF_CLAUSE_SECTION : RF_CLAUSE_TERM;
    clause->name->variable->needs_storage |= !type->base;
}

// list = "(" (operator ":")? variable ("," variable)* ")"
static void variable_list(rf_parser *p, rf_directive *d, const rf_token *word) {
    rf_parse_expect(p, "(");
    bool reduces = rf_token_is(word, "reduction");
    rf_clause clause = reduces ? reduction_operator(p) : (rf_clause){0};
    clause.kind = rf_token_is(word, "private") ? RF_CLAUSE_PRIVATE : RF_CLAUSE_COPY;
    do {
        clause.name = listed_variable(p);
        if (reduces)
            check_reduction(&clause);
        else if (clause.name->type->kind == RF_C_POINTER && rf_token_is(p->token - 1, "]"))
            rf_error_at(clause.name->token, "a device cannot give each thread a copy of what this "
                                            "points to; declare an array inside the loop");
        if (rf_token_is(word, "threadprivate"))
            clause.name->variable->thread_mark = word;
        else if (rf_token_is(word, "lastprivate"))
            RF_PUSH(p->arena, d->last_values, clause.name);
        else
            RF_PUSH(p->arena, d->clauses, clause);
    } while (rf_parse_accept(p, ","));
    rf_parse_expect(p, ")");
}

static void clause(rf_parser *p, rf_directive *d) {
    const rf_token *word = rf_parse_name(p);
    if (rf_token_among(word, "private firstprivate lastprivate reduction")) {
        variable_list(p, d, word);
    } else if (rf_token_is(word, "collapse")) {
        rf_parse_expect(p, "(");
        d->collapse = rf_parse_integer(p);
        rf_parse_expect(p, ")");
    } else if (d->excludes && rf_token_among(word, "read write")) {
        d->exclusion = rf_token_is(word, "read") ? RF_EXCLUDES_READ : RF_EXCLUDES_WRITE;
    } else if (d->is_openacc && rf_token_among(word, "seq auto independent")) {
        d->is_serial |= rf_token_is(word, "seq");
        d->is_unproven |= rf_token_is(word, "auto");
        d->is_independent |= rf_token_is(word, "independent");
    } else if (rf_token_is(word, "linear")) {
        d->serial_clause = word;
    } else if (!rf_token_among(word, families[d->is_openacc].idle_clauses) &&
               !(rf_token_is(word, "default") && rf_parse_at(p, "(") &&
                 rf_token_among(word + 2, "shared none present"))) {
        rf_error_at(word,
                    "Rafter does not support this '%.*s' clause, which may change what the "
                    "code means; write the code without it",
                    RF_SPELLING(word));
    }
    skip_argument(p);
    rf_parse_accept(p, ",");
}

static void directive_word(rf_parser *p, rf_directive *d) {
    const rf_token *word = p->token++;
    d->starts_team |= rf_token_among(word, "parallel teams");
    d->shares_loop |= rf_token_among(word, "for distribute loop");
    d->has_sections |= rf_token_is(word, "sections");
    d->is_unproven |= rf_token_is(word, "kernels");
    d->excludes |= rf_token_among(word, "atomic critical");
    if (rf_token_is(word, "atomic")) d->exclusion = RF_EXCLUDES_UPDATE;
    if (rf_token_is(word, "threadprivate")) variable_list(p, d, word);
    if (rf_token_among(word, "critical flush wait cache routine")) skip_argument(p);
}

// pack = "(" ("push" | "pop")? ","? number? ")"
static void set_packing(rf_parser *p, const rf_directive *d, const rf_token *end) {
    rf_module *module = p->module;
    const rf_token *word = p->token + 1;
    if (word >= end) return;
    if (rf_token_is(word, "push"))
        RF_PUSH(&module->arena, module->pushed_packings, module->packing);
    if (rf_token_is(word, "pop") && module->pushed_packings.count)
        module->packing = module->pushed_packings.at[--module->pushed_packings.count];
    if (rf_token_is(word, ")")) module->packing = NULL;
    for (; word < end; word++)
        if (word->kind == RF_TOKEN_NUMBER) module->packing = d->token;
}

// pragma = ("omp" | "acc") word+ clause*
static void contents(rf_parser *p, rf_directive *d, const rf_token *end) {
    if (rf_parse_accept(p, "pack")) {
        set_packing(p, d, end);
        return;
    }
    d->is_openacc = rf_parse_accept(p, "acc");
    if (!d->is_openacc && !rf_parse_accept(p, "omp")) return;
    const char *words = families[d->is_openacc].directives;
    // At file scope the others only declare things, whose uses are refused.
    if (!p->function && !rf_parse_at(p, "threadprivate")) return;
    if (!rf_token_among(p->token, words))
        rf_error_at(p->token < end ? p->token : d->token,
                    "Rafter does not support the pragma '%s %.*s', which may change what the code "
                    "means; use parallel loops, reductions and atomics",
                    d->is_openacc ? "acc" : "omp", RF_SPELLING(p->token));
    while (p->token < end && rf_token_among(p->token, words)) directive_word(p, d);
    while (p->token < end) clause(p, d);
}

rf_directive rf_parse_directive(rf_parser *p) {
    rf_directive d = {.token = p->token++, .collapse = 1};
    if (!rf_parse_at(p, "(")) rf_parse_expected(p, "'('");
    const rf_token *after = rf_token_skip(p->token++), *end = after - 1;
    if (p->token->kind == RF_TOKEN_STRING) {
        end = p->token = rf_tokenize_string(p->lasting, p->token);
        while (end->kind != RF_TOKEN_END) end++;
    }
    contents(p, &d, end);
    p->token = after;
    return d;
}
