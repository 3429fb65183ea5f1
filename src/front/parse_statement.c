// Statements, and where their jumps land.
#include "front/typing.h"

static void statement(rf_parser *p);

static rf_stmt *new_statement(rf_parser *p, rf_stmt_kind kind, rf_stmt *parent) {
    rf_parse_count(p);
    rf_stmt *s = RF_NEW(p->arena, rf_stmt, 1);
    int labels = p->function ? p->function->labels.count : 0;
    *s = (rf_stmt){.kind = kind,
                   .first = p->token,
                   .last = p->token,
                   .parent = parent,
                   .first_label = labels,
                   .end_label = labels};
    return s;
}

rf_stmt *rf_parse_new_statement(rf_parser *p, rf_stmt_kind kind) {
    rf_stmt *s = new_statement(p, kind, p->block);
    if (p->block) RF_PUSH(p->arena, p->block->items, s);
    return s;
}

static rf_stmt *finish(rf_parser *p, rf_stmt *s) {
    s->last = p->token - 1;
    s->end_label = p->function->labels.count;
    if (s->kind != RF_STMT_BLOCK) s->place = rf_token_place(p->lasting, s->first, s->last);
    return s;
}

// Adds a statement that starts with a keyword, and takes that.
static rf_stmt *begin(rf_parser *p, rf_stmt_kind kind) {
    rf_stmt *s = rf_parse_new_statement(p, kind);
    p->token++;
    return s;
}

// Parses the contents of a block, in a scope of its own.
static rf_stmt *fill(rf_parser *p, rf_stmt *block, void (*contents)(rf_parser *)) {
    rf_stmt *outer = p->block;
    rf_parse_descend(p);
    rf_parse_open_scope(p);
    p->block = block;
    contents(p);
    p->block = outer;
    rf_parse_close_scope(p);
    p->depth--;
    return finish(p, block);
}

// compound = "{" statement* "}"
static void compound(rf_parser *p) {
    rf_parse_expect(p, "{");
    while (!rf_parse_accept(p, "}")) statement(p);
}

rf_stmt *rf_parse_block(rf_parser *p) {
    return fill(p, new_statement(p, RF_STMT_BLOCK, NULL), compound);
}

static rf_stmt *body_of(rf_parser *p, rf_stmt *owner) {
    return fill(p, new_statement(p, RF_STMT_BLOCK, owner),
                rf_parse_at(p, "{") ? compound : statement);
}

static rf_expr *parenthesised(rf_parser *p) {
    rf_parse_expect(p, "(");
    rf_expr *e = rf_parse_expression(p);
    rf_parse_expect(p, ")");
    return e;
}

// ---- Labels

// Marks the statements that a jump from `source` enters on its way to the label.
static void mark_entry(const rf_token *source, rf_stmt *label, const char *remedy) {
    for (rf_stmt *s = label;; s = s->parent) {
        if (s->kind == RF_STMT_LOOP)
            rf_error_at(source, "a device cannot jump into a loop; %s", remedy);
        if (!s->parent) rf_error_at(source, "nothing can jump into a statement expression");
        s->is_entered = true;
        const rf_stmt *outer = s->parent;
        if (outer == label->target) return;
        if (!label->target && outer->kind == RF_STMT_BLOCK && outer->first <= source &&
            source <= outer->last) {
            s->is_reentered |= source >= s->first;
            return;
        }
    }
}

void rf_parse_resolve_gotos(rf_parser *p) {
    for (int i = 0; i < p->gotos.count; i++) {
        rf_stmt *jump = p->gotos.at[i];
        const rf_token *name = jump->first + 1;
        jump->target = rf_dict_get(&p->labels, name->text, (size_t)name->length);
        if (!jump->target) rf_error_at(name, "there is no label '%.*s'", RF_SPELLING(name));
        mark_entry(jump->first, jump->target,
                   "enter it at the top, and skip what comes before the label with a flag");
    }
}

static rf_stmt *new_label(rf_parser *p) {
    rf_stmt *label = rf_parse_new_statement(p, RF_STMT_LABEL);
    RF_PUSH(p->arena, p->function->labels, label);
    label->end_label++;
    return label;
}

static rf_stmt *new_case(rf_parser *p) {
    rf_stmt *label = new_label(p);
    label->target = p->selection;
    if (!label->target) rf_error_at(p->token, "this is not inside a switch");
    mark_entry(p->token, label, "move this case out of the loop");
    return label;
}

// label = (name | "default" | "case" constant ("..." constant)?) ":"
static bool label(rf_parser *p) {
    const rf_token *at = p->token;
    if (rf_parse_at(p, "case")) {
        rf_stmt *s = new_case(p);
        p->token++;
        rf_dtype type = p->selection->value->type->dtype;
        s->low = s->high = rf_scalar_from_int(type, rf_parse_integer(p));
        if (rf_parse_accept(p, "...")) s->high = rf_scalar_from_int(type, rf_parse_integer(p));
    } else if (rf_parse_at(p, "default")) {
        rf_stmt *s = new_case(p);
        if (p->selection->target) rf_error_at(at, "this switch already has a default");
        p->selection->target = s;
        p->token++;
    } else if (at->kind == RF_TOKEN_WORD && rf_token_is(at + 1, ":")) {
        if (rf_dict_get(&p->labels, at->text, (size_t)at->length))
            rf_error_at(at, "this label is defined twice");
        rf_dict_set(&p->labels, p->arena, at->text, (size_t)at->length, new_label(p));
        p->token++;
    } else {
        return false;
    }
    rf_parse_expect(p, ":");
    return true;
}

// ---- Selection and iteration

// if = "if" "(" expression ")" statement ("else" statement)?
static void if_statement(rf_parser *p) {
    rf_stmt *s = begin(p, RF_STMT_IF);
    s->value = rf_typed_condition(p, parenthesised(p));
    s->body = body_of(p, s);
    if (rf_parse_accept(p, "else")) s->otherwise = body_of(p, s);
    finish(p, s);
}

// A switch with no default gets one at its end, so that it always lands somewhere.
static void switch_body(rf_parser *p) {
    (rf_parse_at(p, "{") ? compound : statement)(p);
    if (!p->selection->target) p->selection->target = new_case(p);
}

// switch = "switch" "(" expression ")" statement
static void switch_statement(rf_parser *p) {
    rf_stmt *s = begin(p, RF_STMT_SWITCH), *outer = p->selection;
    rf_expr *value = rf_typed_value(p, parenthesised(p));
    if (!rf_ctype_is_integer(value->type)) rf_error_at(value->token, "a switch needs an integer");
    s->value = rf_typed_cast(p, value, rf_integer_promotion(value->type));
    p->selection = s;
    s->body = fill(p, new_statement(p, RF_STMT_BLOCK, s), switch_body);
    p->selection = outer;
    finish(p, s);
}

static void loop_body(rf_parser *p, rf_stmt *loop) {
    rf_stmt *outer = p->loop;
    p->loop = loop;
    loop->body = body_of(p, loop);
    p->loop = outer;
}

// while = "while" "(" expression ")" statement
static void while_statement(rf_parser *p) {
    rf_stmt *s = begin(p, RF_STMT_LOOP);
    s->value = rf_typed_condition(p, parenthesised(p));
    loop_body(p, s);
    finish(p, s);
}

// do = "do" statement "while" "(" expression ")" ";"
static void do_statement(rf_parser *p) {
    rf_stmt *s = begin(p, RF_STMT_LOOP);
    s->tests_last = true;
    loop_body(p, s);
    rf_parse_expect(p, "while");
    s->value = rf_typed_condition(p, parenthesised(p));
    rf_parse_expect(p, ";");
    finish(p, s);
}

// simple = declaration | expression? ";"
static void simple_statement(rf_parser *p) {
    if (rf_parse_accept(p, ";")) return;
    if (rf_parse_starts_type(p, p->token) ||
        rf_token_among(p->token, "_Static_assert static_assert")) {
        rf_parse_declaration(p);
        return;
    }
    rf_stmt *s = rf_parse_new_statement(p, RF_STMT_EXPRESSION);
    s->value = rf_typed_value(p, rf_parse_expression(p));
    rf_parse_expect(p, ";");
    finish(p, s);
}

// for = "for" "(" simple expression? ";" expression? ")" statement
static void for_contents(rf_parser *p) {
    const rf_token *first = p->token++;
    rf_parse_expect(p, "(");
    simple_statement(p);
    rf_stmt *s = rf_parse_new_statement(p, RF_STMT_LOOP);
    s->first = first;
    if (!rf_parse_at(p, ";")) s->value = rf_typed_condition(p, rf_parse_expression(p));
    rf_parse_expect(p, ";");
    if (!rf_parse_at(p, ")")) s->step = rf_typed_value(p, rf_parse_expression(p));
    rf_parse_expect(p, ")");
    loop_body(p, s);
    finish(p, s);
}

rf_stmt *rf_parse_for(rf_parser *p) {
    if (!rf_parse_at(p, "for")) rf_parse_expected(p, "a for loop");
    return fill(p, rf_parse_new_statement(p, RF_STMT_BLOCK), for_contents);
}

static void for_statement(rf_parser *p) { rf_parse_for(p); }

static void block_statement(rf_parser *p) {
    fill(p, rf_parse_new_statement(p, RF_STMT_BLOCK), compound);
}

// ---- Jumps

static void end_jump(rf_parser *p, rf_stmt *s) {
    rf_parse_expect(p, ";");
    finish(p, s);
}

static void goto_statement(rf_parser *p) {
    rf_stmt *s = begin(p, RF_STMT_GOTO);
    if (rf_parse_at(p, "*")) rf_error_at(p->token, "devices have no computed goto; use a switch");
    rf_parse_name(p);
    RF_PUSH(p->arena, p->gotos, s);
    end_jump(p, s);
}

static void break_statement(rf_parser *p) {
    if (!p->loop && !p->selection) rf_error_at(p->token, "this is not inside a loop or switch");
    end_jump(p, begin(p, RF_STMT_BREAK));
}

static void continue_statement(rf_parser *p) {
    if (!p->loop) rf_error_at(p->token, "this is not inside a loop");
    p->loop->is_continued = true;
    end_jump(p, begin(p, RF_STMT_CONTINUE));
}

static void return_statement(rf_parser *p) {
    if (p->in_map) rf_error_at(p->token, "an expression cannot return; use a function in RF_CODE");
    rf_stmt *s = begin(p, RF_STMT_RETURN);
    if (!rf_parse_at(p, ";"))
        s->value = rf_typed_cast(p, rf_parse_expression(p), p->function->type->base);
    p->function->return_count++;
    end_jump(p, s);
}

rf_stmt *rf_parse_construct(rf_parser *p, const rf_token *first, rf_stmt_kind kind,
                            void (*contents)(rf_parser *)) {
    rf_stmt *s = rf_parse_new_statement(p, kind);
    s->first = first;
    s->body = contents ? fill(p, new_statement(p, RF_STMT_BLOCK, s), contents) : body_of(p, s);
    return finish(p, s);
}

// An attribute such as fallthrough.
static bool hint(rf_parser *p) {
    if (!rf_token_among(p->token, "__attribute__ __attribute")) return false;
    const rf_token *end = rf_token_skip(p->token + 1);
    if (rf_token_is(end, ";")) p->token = end;
    return p->token == end;
}

static void statement(rf_parser *p) {
    static const struct {
        const char *first;
        void (*parse)(rf_parser *);
    } kinds[] = {
        {"{", block_statement},      {"if", if_statement},       {"switch", switch_statement},
        {"while", while_statement},  {"do", do_statement},       {"for", for_statement},
        {"goto", goto_statement},    {"break", break_statement}, {"continue", continue_statement},
        {"return", return_statement}};
    for (;;) {
        bool is_pragma = rf_parse_at(p, "_Pragma");
        if (!is_pragma && !label(p) && !hint(p)) break;
        if ((is_pragma && rf_parse_pragma(p)) || rf_parse_at(p, "}")) return;
    }
    if (rf_parse_marked_loop(p)) return;
    for (int i = 0; i < RF_LEN(kinds); i++) {
        if (rf_parse_at(p, kinds[i].first)) {
            kinds[i].parse(p);
            return;
        }
    }
    simple_statement(p);
}
