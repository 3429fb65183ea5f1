// A macro is switched off while its replacement is being read. A name that is met then is painted,
// and is never replaced afterwards.
#include "front/macro.h"

#include <inttypes.h>

// A long token counts as several.
enum { MAX_TOKENS = 1 << 22, COST_OF_REPLACING = 4, BYTES_PER_TOKEN = 16 };

typedef struct {
    rf_run body;
    rf_dict params; // By name: its position.
    int param_count;
    bool takes_arguments, is_variadic, is_off;
} macro;

// Tokens still to be read, and the macro that gave them, if any.
typedef struct {
    rf_run run;
    macro *from;
} layer;

typedef struct {
    rf_macros *macros;
    RF_LIST(layer) layers;
} reader;

typedef struct {
    rf_tokens written;
    rf_run expanded; // When it is first needed.
    bool is_expanded;
} argument;

typedef struct {
    rf_macros *macros;
    const macro *macro;
    rf_token place; // The name, reaching to the end of the arguments.
    RF_LIST(argument) arguments;
    bool lacks_rest; // There is not even a comma for the variable arguments.
} invocation;

static void spend(rf_macros *macros, const rf_token *at, int64_t count) {
    macros->work += count;
    if (macros->work > MAX_TOKENS)
        rf_error_at(at, "with its includes and macros, this file is over the limit of 4 MiB; split "
                        "it, or pass large tables as arrays");
}

void rf_macros_spend(rf_macros *macros, rf_run run) {
    for (const rf_token *t = run.first; t != run.end; t++)
        spend(macros, t, 1 + t->length / BYTES_PER_TOKEN);
}

static void put(rf_macros *macros, rf_tokens *list, rf_token token) {
    if (macros->depth) spend(macros, &token, COST_OF_REPLACING + token.length / BYTES_PER_TOKEN);
    RF_PUSH(macros->arena, *list, token);
}

static rf_run run_of(rf_tokens list) {
    return (rf_run){list.at, list.count ? list.at + list.count : list.at};
}

static bool is_empty(rf_run run) { return run.first == run.end; }

rf_token rf_token_like(const rf_token *place, rf_token_kind kind, const char *spelling) {
    rf_token token = *place;
    token.kind = kind, token.text = spelling, token.length = (int)strlen(spelling);
    return token;
}

// ---- Definitions

static macro *find(const rf_macros *macros, const rf_token *name) {
    if (name->kind != RF_TOKEN_WORD) return NULL;
    return rf_dict_get(&macros->by_name, name->text, (size_t)name->length);
}

static const rf_headers *forgotten_with(const rf_macros *macros, const rf_token *name) {
    return rf_dict_get(&macros->forgotten, name->text, (size_t)name->length);
}

static bool is_computed(const rf_macros *macros, const rf_token *name) {
    return name->text[0] == '_' && rf_token_among(name, "__LINE__ __FILE__ __COUNTER__") &&
           !forgotten_with(macros, name);
}

// After an #undef, only a header that is new can define it again.
bool rf_macro_is_from_header(const rf_macros *macros, const rf_token *name) {
    const rf_headers *earlier = forgotten_with(macros, name);
    return rf_predefined_is_macro(macros->headers & ~(earlier ? *earlier : 0), name);
}

bool rf_macro_exists(const rf_macros *macros, const rf_token *name) {
    return find(macros, name) || is_computed(macros, name) || rf_macro_is_from_header(macros, name);
}

void rf_macro_forget(rf_macros *macros, const rf_token *name) {
    if (is_computed(macros, name) || rf_macro_is_from_header(macros, name))
        rf_dict_set(&macros->forgotten, macros->arena, name->text, (size_t)name->length,
                    rf_clone(macros->arena, &macros->headers, 1, sizeof macros->headers));
    rf_dict_set(&macros->by_name, macros->arena, name->text, (size_t)name->length, NULL);
}

static int position_of(const macro *m, const rf_token *name) {
    const int *position = rf_dict_get(&m->params, name->text, (size_t)name->length);
    return position ? *position : -1;
}

// params = (name ("," name)* "..."? | (name ",")* "...")? ")"
static const rf_token *read_params(rf_arena *arena, macro *m, rf_run line) {
    static const rf_token rest = {.text = "__VA_ARGS__", .length = sizeof "__VA_ARGS__" - 1};
    const rf_token *t = line.first;
    if (t < line.end && rf_token_is(t, ")")) return t + 1;
    for (; t < line.end; t++) {
        const rf_token *name = t->kind == RF_TOKEN_WORD ? t++ : &rest;
        m->is_variadic = t < line.end && rf_token_is(t, "...") && t++;
        if (t == line.end || (name == &rest && !m->is_variadic) || position_of(m, name) >= 0) break;
        rf_dict_set(&m->params, arena, name->text, (size_t)name->length,
                    rf_clone(arena, &m->param_count, 1, sizeof m->param_count));
        m->param_count++;
        if (rf_token_is(t, ")")) return t + 1;
        if (m->is_variadic || !rf_token_is(t, ",")) break;
    }
    rf_error_at(t < line.end ? t : t - 1,
                "a macro's parameters must be different names, separated by commas and closed by "
                "')'");
}

static bool is_optional(const macro *m, const rf_token *t) {
    return m->is_variadic && rf_token_is(t, "__VA_OPT__");
}

// The end of a parameter, of `#` with its operand, of __VA_OPT__(...), or of any other token.
static const rf_token *operand_end(const macro *m, const rf_token *t) {
    const rf_token *first = t;
    if (m->takes_arguments && rf_token_is(t, "#") &&
        (++t == m->body.end || (position_of(m, t) < 0 && !is_optional(m, t))))
        rf_error_at(first, "'#' must be followed by a parameter of the macro");
    if (!is_optional(m, t++)) return t;
    for (int depth = 0; t < m->body.end && !is_optional(m, t) && (depth || rf_token_is(t, "("));) {
        depth += rf_token_is(t, "(") - rf_token_is(t, ")");
        t++;
        if (!depth) return t;
    }
    rf_error_at(first, "__VA_OPT__ needs its text in brackets");
}

void rf_macro_define(rf_macros *macros, rf_run line) {
    const rf_token *name = line.first++;
    macro *m = RF_NEW(macros->arena, macro, 1);
    m->takes_arguments =
        !is_empty(line) && rf_token_is(line.first, "(") && !line.first->follows_space;
    if (m->takes_arguments)
        line.first = read_params(macros->arena, m, (rf_run){name + 2, line.end});
    m->body = line;
    if (!is_empty(line) && (rf_token_is(line.first, "##") || rf_token_is(line.end - 1, "##")))
        rf_error_at(name, "'##' needs something on each side");
    for (const rf_token *t = line.first; t < line.end;) t = operand_end(m, t);
    rf_dict_set(&macros->by_name, macros->arena, name->text, (size_t)name->length, m);
}

// ---- Replacement

static rf_token quoted(rf_arena *arena, const rf_token *place, rf_run run, bool is_raw) {
    rf_text text = {.arena = arena};
    rf_text_puts(&text, "\"");
    for (const rf_token *t = run.first; t != run.end; t++) {
        bool escapes = is_raw || t->kind == RF_TOKEN_STRING || t->kind == RF_TOKEN_CHARACTER;
        if (t != run.first && t->follows_space) rf_text_puts(&text, " ");
        for (const char *c = t->text; c < t->text + t->length; c++) {
            if (*c == '"' || (escapes && *c == '\\')) rf_text_puts(&text, "\\");
            rf_text_put(&text, c, 1);
        }
    }
    size_t slashes = 0;
    while (text.data[text.length - 1 - slashes] == '\\') slashes++;
    rf_text_puts(&text, slashes % 2 ? "\\\"" : "\"");
    return rf_token_like(place, RF_TOKEN_STRING, text.data);
}

static void paste(invocation *call, rf_token *left, const rf_token *right) {
    rf_text text = {.arena = call->macros->arena};
    spend(call->macros, left, left->length + right->length);
    rf_text_printf(&text, "%.*s%.*s", left->length, left->text, right->length, right->text);
    const rf_token *whole = rf_tokenize_at(text.arena, left, text.data);
    if (whole->length != (int)text.length)
        rf_error_at(&call->place, "pasting '%.*s' and '%.*s' does not give one token",
                    RF_SPELLING(left), RF_SPELLING(right));
    bool follows_space = left->follows_space;
    *left = *whole;
    left->follows_space = follows_space;
}

static rf_run value_of(invocation *call, int position, bool as_written) {
    argument *a = &call->arguments.at[position];
    if (as_written) return run_of(a->written);
    if (!a->is_expanded) a->expanded = rf_macros_expand(call->macros, run_of(a->written));
    a->is_expanded = true;
    return a->expanded;
}

static rf_token in_place(const invocation *call, const rf_token *token) {
    rf_token moved = call->place;
    moved.kind = token->kind, moved.text = token->text, moved.length = token->length;
    moved.is_painted = token->is_painted;
    return moved;
}

static rf_run substitute(invocation *call, rf_run body);

static rf_run operand(invocation *call, rf_run written, bool is_pasted) {
    const macro *m = call->macro;
    const rf_token *t = written.first;
    if (position_of(m, t) >= 0) return value_of(call, position_of(m, t), is_pasted);
    if (is_optional(m, t))
        return is_empty(value_of(call, m->param_count - 1, false))
                   ? (rf_run){0}
                   : substitute(call, (rf_run){t + 2, written.end - 1});
    rf_token own = in_place(call, t);
    if (written.end > t + 1) {
        rf_run text = operand(call, (rf_run){t + 1, written.end}, true);
        own = quoted(call->macros->arena, &own, text, false);
        spend(call->macros, &own, own.length);
    }
    const rf_token *kept = rf_clone(call->macros->arena, &own, 1, sizeof own);
    return (rf_run){kept, kept + 1};
}

static rf_run substitute(invocation *call, rf_run body) {
    const macro *m = call->macro;
    rf_tokens out = {0};
    bool has_left = false; // There is a token to paste to.
    for (const rf_token *t = body.first, *end; t < body.end; t = end) {
        bool pastes = t > body.first && t + 1 < body.end && rf_token_is(t, "##") && t++;
        end = operand_end(m, t);
        rf_run value =
            operand(call, (rf_run){t, end}, pastes || (end < body.end && rf_token_is(end, "##")));
        // GCC's `, ## __VA_ARGS__` drops the comma where there are none.
        if (pastes && has_left && m->is_variadic && position_of(m, t) == m->param_count - 1 &&
            rf_token_is(t - 2, ",")) {
            out.count -= call->lacks_rest;
            has_left = false;
        }
        if (is_empty(value)) spend(call->macros, &call->place, 1 + t->length / BYTES_PER_TOKEN);
        bool joins = pastes && has_left;
        has_left = joins || !is_empty(value);
        for (const rf_token *v = value.first; v != value.end; v++) {
            if (v == value.first && joins) {
                paste(call, &out.at[out.count - 1], v);
                continue;
            }
            // The first takes the macro's place, so that a statement is quoted from its start.
            rf_token token = v == value.first && t == m->body.first ? in_place(call, v) : *v;
            if (v == value.first && t != m->body.first && !pastes)
                token.follows_space = t->follows_space;
            put(call->macros, &out, token);
        }
    }
    return run_of(out);
}

// ---- Reading

static const rf_token *peek(reader *r) {
    for (; r->layers.count; r->layers.count--) {
        const layer *top = &r->layers.at[r->layers.count - 1];
        if (!is_empty(top->run)) return top->run.first;
        if (top->from) top->from->is_off = false;
    }
    return NULL;
}

// There must be one.
static rf_token take(reader *r) {
    rf_token token = *r->layers.at[r->layers.count - 1].run.first++;
    const macro *m = find(r->macros, &token);
    token.is_painted |= m && m->is_off;
    return token;
}

static bool accept(reader *r, const char *spelling) {
    if (!peek(r) || !rf_token_is(peek(r), spelling)) return false;
    take(r);
    return true;
}

static void check_count(invocation *call) {
    const macro *m = call->macro;
    int count = call->arguments.count;
    bool is_bare = count == 1 && !call->arguments.at[0].written.count;
    call->lacks_rest = m->is_variadic && (count < m->param_count || is_bare);
    if (m->is_variadic && count == m->param_count - 1)
        RF_PUSH(call->macros->arena, call->arguments, (argument){0});
    else if (count != m->param_count && !(is_bare && !m->param_count))
        rf_error_at(&call->place, "the macro '%.*s' takes %s%d argument%s, not %d",
                    RF_SPELLING(&call->place), m->is_variadic ? "at least " : "",
                    m->param_count - m->is_variadic,
                    m->param_count - m->is_variadic == 1 ? "" : "s", count);
}

static void read_arguments(reader *r, invocation *call) {
    const macro *m = call->macro;
    rf_token *place = &call->place;
    RF_PUSH(r->macros->arena, call->arguments, (argument){0});
    for (int depth = 1;;) {
        if (!peek(r)) rf_error_at(place, "the arguments of this macro are never closed");
        rf_token token = take(r);
        depth += rf_token_is(&token, "(") - rf_token_is(&token, ")");
        if (token.origin == place->origin && token.offset > place->offset)
            place->span = token.offset + token.span - place->offset;
        if (!depth) break;
        bool is_rest = m->is_variadic && call->arguments.count == m->param_count;
        if (depth == 1 && !is_rest && rf_token_is(&token, ","))
            RF_PUSH(r->macros->arena, call->arguments, (argument){0});
        else
            put(r->macros, &call->arguments.at[call->arguments.count - 1].written, token);
    }
    check_count(call);
}

static void replace(reader *r, macro *m, const rf_token *name) {
    rf_macros *macros = r->macros;
    if (++macros->depth > RF_MAX_NESTING)
        rf_error_at(name, "macros nest deeper than the limit of %d; flatten them", RF_MAX_NESTING);
    spend(macros, name, COST_OF_REPLACING);
    invocation call = {.macros = macros, .macro = m, .place = *name};
    if (m->takes_arguments) read_arguments(r, &call);
    layer replacement = {substitute(&call, m->body), m};
    RF_PUSH(macros->arena, r->layers, replacement);
    m->is_off = true;
    macros->depth--;
}

// defined = name | "(" name ")"
static rf_token test_definition(reader *r, const rf_token *at) {
    bool is_bracketed = accept(r, "(");
    if (!peek(r) || peek(r)->kind != RF_TOKEN_WORD) rf_error_at(at, "'defined' needs a name");
    rf_token name = take(r);
    if (is_bracketed && !accept(r, ")")) rf_error_at(&name, "expected ')' after this");
    return rf_token_like(at, RF_TOKEN_NUMBER, rf_macro_exists(r->macros, &name) ? "1" : "0");
}

static rf_token compute(rf_macros *macros, const rf_token *name) {
    const rf_token *renamed = macros->numbering.file;
    if (rf_token_is(name, "__FILE__") && renamed) {
        rf_token path = *name;
        path.kind = renamed->kind, path.text = renamed->text, path.length = renamed->length;
        spend(macros, name, path.length / BYTES_PER_TOKEN);
        return path;
    }
    if (rf_token_is(name, "__FILE__")) {
        rf_token path = rf_token_like(name, RF_TOKEN_WORD, name->origin->file);
        spend(macros, name, path.length / BYTES_PER_TOKEN);
        return quoted(macros->arena, name, (rf_run){&path, &path + 1}, true);
    }
    rf_text text = {.arena = macros->arena};
    bool is_line = rf_token_is(name, "__LINE__");
    rf_text_printf(&text, "%" PRId64,
                   is_line ? name->line + macros->numbering.shift : macros->counter++);
    return rf_token_like(name, RF_TOKEN_NUMBER, text.data);
}

// Replaces macros until a token is final, and gives that, or NULL at the end. One that has not
// changed is not copied.
static const rf_token *next_final(reader *r) {
    rf_macros *macros = r->macros;
    for (const rf_token *written; (written = peek(r));) {
        rf_token token = take(r);
        macro *m = token.is_painted ? NULL : find(macros, &token);
        if (m && (!m->takes_arguments || accept(r, "("))) {
            replace(r, m, &token);
            continue;
        }
        if (macros->in_condition && rf_token_is(&token, "defined"))
            token = test_definition(r, &token);
        else if (is_computed(macros, &token))
            token = compute(macros, &token);
        else if (token.is_painted == written->is_painted)
            return written;
        return rf_clone(macros->arena, &token, 1, sizeof token);
    }
    return NULL;
}

rf_run rf_macros_expand(rf_macros *macros, rf_run run) {
    reader r = {.macros = macros};
    RF_PUSH(macros->arena, r.layers, (layer){run, NULL});
    rf_tokens out = {.room = (int)(run.end - run.first)};
    out.at = RF_NEW(macros->arena, rf_token, (size_t)out.room);
    for (const rf_token *token; (token = next_final(&r));) put(macros, &out, *token);
    return run_of(out);
}

void rf_runs_append(rf_arena *arena, rf_runs *runs, rf_run run) {
    if (runs->count && runs->at[runs->count - 1].end == run.first)
        runs->at[runs->count - 1].end = run.end;
    else
        RF_PUSH(arena, *runs, run);
}

rf_runs rf_macros_expand_all(rf_macros *macros, rf_runs runs) {
    reader r = {.macros = macros};
    while (runs.count-- > 0) RF_PUSH(macros->arena, r.layers, (layer){runs.at[runs.count], NULL});
    rf_runs out = {0};
    for (const rf_token *token; (token = next_final(&r));)
        rf_runs_append(macros->arena, &out, (rf_run){token, token + 1});
    return out;
}
