// Splits text into tokens, and words the errors that point at them.
#include "front/token.h"

#include <stdarg.h>
#include <stdio.h>

enum { EXCERPT_REACH = 44, STATEMENT_BYTES = 60, CAUSE_BYTES = 512, LAST_COLUMN = 1000 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_word_part(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
           (c & 0x80);
}

static bool continues_character(char c) { return (c & 0xc0) == 0x80; }

// 0 if it is far along, since one line may have any number of errors.
static int column_of(const rf_token *token) {
    const char *text = token->origin->text;
    int column = 1;
    for (int i = token->offset - 1; i >= 0 && text[i] != '\n'; i--) {
        if (token->offset - i > LAST_COLUMN) return 0;
        column += !continues_character(text[i]);
    }
    return column;
}

_Noreturn void rf_error_at(const rf_token *token, const char *format, ...) {
    char cause[CAUSE_BYTES], line[32] = "", excerpt[2 * EXCERPT_REACH + 1];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    if (token->origin->is_file && column_of(token))
        (void)snprintf(line, sizeof line, ":%d:%d", token->line, column_of(token));
    else if (token->origin->line)
        (void)snprintf(line, sizeof line, ":%d", token->line);

    // RF_CODE arrives on one line, so only the neighbourhood is shown.
    const char *text = token->origin->text, *at = text + token->offset, *first = at, *end = at;
    while (first > text && first[-1] != '\n' && at - first < EXCERPT_REACH) first--;
    while (*end && *end != '\n' && end - at < EXCERPT_REACH) end++;
    const char *before = first > text && first[-1] != '\n' ? "..." : "";
    const char *after = *end && *end != '\n' ? "..." : "";
    while (first < at && continues_character(*first)) first++;
    while (end > at && continues_character(*end)) end--;
    int column = (int)strlen(before), length = 0;
    for (const char *c = first; c < end; c++) {
        excerpt[length++] = (char)((unsigned char)*c < ' ' ? ' ' : *c);
        column += c < at && !continues_character(*c);
    }
    excerpt[length] = '\0';
    rf_abandon(rf_fail(RF_ERR_COMPILE, "%.400s%s%s%.80s: %s\n    %s%s%s\n    %*s^",
                       token->origin->file, line, token->function ? ", in " : "",
                       token->function ? token->function : "", cause, before, excerpt, after,
                       column, ""));
}

// The first comma or closing bracket that is in no bracket after `at`.
static const char *end_of_argument(const char *at, const char *end) {
    for (int depth = 0; at < end && (depth || !strchr(",)", *at)); at++)
        depth += (*at == '(') - (*at == ')');
    return at;
}

// Inside RF_CODE the host has expanded each intrinsic, whose call is shown as it was written.
static void put_as_written(rf_text *out, const char *at, const char *end, int depth) {
    static const char wrapper[] = "__builtin_choose_expr(rf_on_device_,";
    while (at < end && out->length < STATEMENT_BYTES && !strchr("\r\n", *at)) {
        if (depth > STATEMENT_BYTES || strncmp(at, wrapper, strlen(wrapper)) != 0) {
            rf_text_put(out, at++, 1);
            continue;
        }
        at += strlen(wrapper);
        const char *comma = end_of_argument(at, end);
        put_as_written(out, at + strspn(at, " "), comma, depth + 1);
        at = end_of_argument(comma + 1, end) + 1;
    }
}

const rf_place *rf_token_place(rf_arena *arena, const rf_token *first, const rf_token *last) {
    const char *text = first->origin->text + first->offset;
    const char *end = last->origin == first->origin ? last->origin->text + last->offset + last->span
                                                    : text + strnlen(text, STATEMENT_BYTES);
    rf_text statement = {.arena = arena};
    put_as_written(&statement, text, end, 0);
    rf_place place = {first->origin->file, first->function, statement.data ? statement.data : "",
                      first->line};
    return rf_clone(arena, &place, 1, sizeof place);
}

bool rf_token_among(const rf_token *token, const char *words) {
    if (!token->length) return false;
    for (const char *at = words; (at = strchr(at, token->text[0])); at++)
        if ((at == words || at[-1] == ' ') && !strncmp(at, token->text, (size_t)token->length) &&
            (at[token->length] == ' ' || !at[token->length]))
            return true;
    return false;
}

bool rf_word_among(const char *word, const char *words) {
    return rf_token_among(&(rf_token){.text = word, .length = (int)strlen(word)}, words);
}

const rf_token *rf_token_skip(const rf_token *token) {
    const rf_token *first = token;
    int depth = 0;
    do {
        if (token->kind == RF_TOKEN_END)
            rf_error_at(first, "%s",
                        depth ? "this bracket is never closed" : "the text ends early");
        char c = token->text[0];
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        token++;
    } while (depth > 0);
    return token;
}

// The length of the white space or comment that starts here, if any.
static size_t blank_length(const rf_token *here) {
    const char *at = here->text;
    if (at[0] == '/' && at[1] == '/') return strcspn(at, "\n");
    if (at[0] == '/' && at[1] == '*') {
        for (const char *end = at + 2; *end; end++)
            if (end[0] == '*' && end[1] == '/') return (size_t)(end + 2 - at);
        rf_error_at(here, "this comment is never closed");
    }
    if (at[0] == '#' && !here->origin->is_file &&
        !strncmp(at + 1 + strspn(at + 1, " \t"), "include", strlen("include")))
        return strcspn(at, "\n");
    return *at == ' ' || (*at >= '\t' && *at <= '\r');
}

static const char *scan_quoted(rf_token *token, const char *at) {
    const char *opening = at;
    char quote = *at++;
    token->kind = quote == '"' ? RF_TOKEN_STRING : RF_TOKEN_CHARACTER;
    for (; *at != quote; at++) {
        if (*at == '\\') at++;
        if (*at && *at != '\n') continue;
        if (!token->origin->is_file) rf_error_at(token, "this quotation is never closed");
        token->kind = RF_TOKEN_PUNCTUATOR; // It may be prose that an #if skips.
        return opening + 1;
    }
    return at + 1;
}

static const char *scan_number(const char *at) {
    for (;; at++) {
        if (((*at | 0x20) == 'e' || (*at | 0x20) == 'p') && (at[1] == '+' || at[1] == '-'))
            at++;
        else if (!is_word_part(*at) && *at != '.')
            return at;
    }
}

static const char *scan_punctuator(const char *at) {
    static const char longer[][4] = {
        "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
        "+=",  "-=",  "*=",  "/=", "%=", "&=", "|=", "^=", "<:", ":>", "<%", "%>", "##"};
    for (int i = 0; i < RF_LEN(longer) && !is_word_part(at[1]); i++) {
        const char *s = longer[i];
        if (s[0] == at[0] && s[1] == at[1] && (!s[2] || s[2] == at[2])) return at + strlen(s);
    }
    return at + 1;
}

// Sets the kind of the token that starts here, and gives its end.
static const char *scan(rf_token *token) {
    const char *at = token->text;
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        token->kind = RF_TOKEN_NUMBER;
        return scan_number(at);
    }
    while (is_word_part(*at)) at++;
    token->kind = RF_TOKEN_WORD;
    token->length = (int)(at - token->text);
    if ((*at == '"' || *at == '\'') && (!token->length || rf_token_among(token, "L u U u8")))
        return scan_quoted(token, at);
    if (token->length) return at;
    token->kind = RF_TOKEN_PUNCTUATOR;
    return scan_punctuator(at);
}

static void respell_digraph(rf_token *token) {
    static const char *const digraphs[][2] = {{"<:", "["}, {":>", "]"}, {"<%", "{"}, {"%>", "}"}};
    for (int i = 0; i < RF_LEN(digraphs) && token->length == 2; i++)
        if (rf_token_is(token, digraphs[i][0])) token->text = digraphs[i][1], token->length = 1;
}

// The length of a backslash and the end of its line, if they are here.
static size_t splice_length(const char *at) {
    if (*at != '\\') return 0;
    size_t length = 1 + strspn(at + 1, " \t\r");
    return at[length] == '\n' ? length + 1 : 0;
}

static const char *spliced(rf_arena *arena, const char *text) {
    if (!strchr(text, '\\')) return text;
    char *joined = rf_alloc(arena, strlen(text) + 1, 1), *end = joined;
    while (*text) {
        size_t splice = splice_length(text);
        if (!splice) *end++ = *text++;
        text += splice;
    }
    return joined;
}

// Moves the start of a token on by so many characters of the spliced text.
static void advance(rf_token *here, size_t count) {
    const char *source = here->origin->text;
    for (here->text += count;; count--) {
        for (size_t splice; (splice = splice_length(source + here->offset)); here->line++)
            here->offset += (int)splice;
        if (!count) return;
        here->line += source[here->offset++] == '\n';
    }
}

// At least as many as there are, with the END. A growing list would take up to four times the room.
static size_t most_tokens(const char *text) {
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at != ' ' && *at != '\n' && !(is_word_part(at[0]) && is_word_part(at[1]));
    return count;
}

rf_token *rf_tokenize(rf_arena *arena, const rf_origin *origin) {
    rf_token here = {.text = spliced(arena, origin->text),
                     .origin = origin,
                     .line = origin->line,
                     .starts_line = true};
    rf_token *tokens = RF_NEW(arena, rf_token, most_tokens(here.text)), *end = tokens;
    for (advance(&here, 0);;) {
        size_t blank = blank_length(&here);
        if (blank) {
            here.starts_line |= *here.text == '\n';
            here.follows_space = true;
            advance(&here, blank);
            continue;
        }
        rf_token token = here;
        token.length = *token.text ? (int)(scan(&token) - token.text) : 0;
        advance(&here, (size_t)token.length);
        token.span = here.offset - token.offset;
        here.starts_line = here.follows_space = false;
        respell_digraph(&token);
        // It only silences the host compiler's warnings.
        if (origin->is_file || !rf_token_is(&token, "__extension__")) *end++ = token;
        if (token.kind == RF_TOKEN_END) return tokens;
    }
}

rf_token *rf_tokenize_at(rf_arena *arena, const rf_token *place, const char *text) {
    rf_token *tokens =
        rf_tokenize(arena, &(rf_origin){text, place->origin->file, place->line, true});
    for (rf_token *t = tokens;; t++) {
        t->origin = place->origin, t->function = place->function;
        t->offset = place->offset, t->span = place->span, t->line = place->line;
        if (t->kind == RF_TOKEN_END) return tokens;
    }
}

rf_token *rf_tokenize_string(rf_arena *arena, const rf_token *string) {
    char *text = rf_alloc(arena, (size_t)string->length, 1), *end = text;
    const char *at = (const char *)memchr(string->text, '"', (size_t)string->length) + 1;
    for (; at < string->text + string->length - 1; at++) {
        if (at[0] == '\\' && (at[1] == '"' || at[1] == '\\')) at++;
        *end++ = *at;
    }
    return rf_tokenize_at(arena, string, text);
}
