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

static void restate(rf_macros *macros, const rf_token *token, rf_tokens *out) {
    rf_arena *arena = macros->arena;
    rf_token zero = rf_token_like(token, RF_TOKEN_NUMBER, "0ll");
    if (token->kind == RF_TOKEN_NUMBER) {
        RF_PUSH(arena, *out, widened(arena, token));
    } else if (token->kind != RF_TOKEN_WORD) {
        RF_PUSH(arena, *out, *token);
    } else if (rf_predefined_is_macro(macros->headers, token)) {
        const rf_token sum[] = {rf_token_like(token, RF_TOKEN_PUNCTUATOR, "("), zero,
                                rf_token_like(token, RF_TOKEN_PUNCTUATOR, "+"), *token,
                                rf_token_like(token, RF_TOKEN_PUNCTUATOR, ")")};
        for (int i = 0; i < RF_LEN(sum); i++) RF_PUSH(arena, *out, sum[i]);
    } else {
        RF_PUSH(arena, *out, zero);
    }
}

bool rf_condition_holds(rf_macros *macros, const rf_token *directive, rf_run line) {
    macros->in_condition = true;
    rf_run expanded = rf_macros_expand(macros, line);
    macros->in_condition = false;
    rf_tokens tokens = {0};
    for (const rf_token *t = expanded.first; t != expanded.end; t++) restate(macros, t, &tokens);
    const rf_token *last = line.first < line.end ? line.end - 1 : directive;
    RF_PUSH(macros->arena, tokens, rf_token_like(last, RF_TOKEN_END, ""));

    rf_module nothing = {0};
    rf_parser p = {.arena = macros->arena,
                   .lasting = macros->arena,
                   .module = &nothing,
                   .token = tokens.at,
                   .scope = &nothing.scope};
    bool holds = rf_parse_integer(&p) != 0;
    if (p.token->kind != RF_TOKEN_END) rf_parse_expected(&p, "an operator");
    return holds;
}
