// The expression of an #if, restated in long longs for the C parser.
#include "front/macro.h"
#include "front/parse.h"

static rf_token widened(rf_arena *arena, const rf_token *number) {
    rf_text text = {.arena = arena};
    for (int i = 0; i < number->length; i++)
        if ((number->text[i] | 0x20) != 'l') rf_text_put(&text, &number->text[i], 1);
    rf_text_puts(&text, "ll");
    return rf_token_like(number, RF_TOKEN_NUMBER, text.data);
}

// A character or a header's constant, which stays unsigned if it is.
static void put_widened_sum(rf_parser *p, const rf_token *token, rf_tokens *out) {
    p->token = (rf_token[]){*token, rf_token_like(token, RF_TOKEN_END, "")};
    const rf_expr *e =
        token->kind == RF_TOKEN_WORD ? rf_predefined_constant(p, token) : rf_parse_literal(p);
    const char *zero = rf_is_unsigned(e->type->dtype) ? "0ull" : "0ll";
    const rf_token sum[] = {rf_token_like(token, RF_TOKEN_PUNCTUATOR, "("),
                            rf_token_like(token, RF_TOKEN_NUMBER, zero),
                            rf_token_like(token, RF_TOKEN_PUNCTUATOR, "+"), *token,
                            rf_token_like(token, RF_TOKEN_PUNCTUATOR, ")")};
    for (int i = 0; i < RF_LEN(sum); i++) RF_PUSH(p->arena, *out, sum[i]);
    p->token = NULL;
}

static void restate(rf_parser *p, const rf_macros *macros, const rf_token *token, rf_tokens *out) {
    if (token->kind == RF_TOKEN_NUMBER)
        RF_PUSH(p->arena, *out, widened(p->arena, token));
    else if (token->kind == RF_TOKEN_CHARACTER || rf_macro_is_from_header(macros, token))
        put_widened_sum(p, token, out);
    else if (token->kind == RF_TOKEN_WORD)
        RF_PUSH(p->arena, *out, rf_token_like(token, RF_TOKEN_NUMBER, "0ll"));
    else
        RF_PUSH(p->arena, *out, *token);
}

bool rf_condition_holds(rf_macros *macros, const rf_token *directive, rf_run line) {
    macros->in_condition = true;
    rf_run expanded = rf_macros_expand(macros, line);
    macros->in_condition = false;

    rf_module nothing = {0};
    rf_parser p = {.arena = macros->arena,
                   .lasting = macros->arena,
                   .module = &nothing,
                   .scope = &nothing.scope,
                   .in_condition = true};
    rf_tokens tokens = {0};
    for (const rf_token *t = expanded.first; t != expanded.end; t++)
        restate(&p, macros, t, &tokens);
    const rf_token *last = line.first < line.end ? line.end - 1 : directive;
    RF_PUSH(macros->arena, tokens, rf_token_like(last, RF_TOKEN_END, ""));
    p.token = tokens.at;
    bool holds = rf_parse_integer(&p) != 0;
    if (p.token->kind != RF_TOKEN_END) rf_parse_expected(&p, "an operator");
    return holds;
}
