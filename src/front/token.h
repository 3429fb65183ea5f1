// Tokens, and errors that point at them. For jobs (see arena.h).
#ifndef RF_FRONT_TOKEN_H
#define RF_FRONT_TOKEN_H

#include <string.h>

#include "ir/ir.h"

enum { RF_MAX_SOURCE_BYTES = 4 << 20, RF_MAX_NESTING = 256, RF_MAX_OPERATIONS = 250000 };

// A text, and where it starts. `line` is 0 for one that is in no file.
typedef struct {
    const char *text, *file;
    int line;
    bool is_file; // It is a whole one, which the preprocessor has yet to read.
} rf_origin;

typedef enum {
    RF_TOKEN_END,
    RF_TOKEN_WORD, // An identifier or a keyword.
    RF_TOKEN_NUMBER,
    RF_TOKEN_CHARACTER,
    RF_TOKEN_STRING,
    RF_TOKEN_PUNCTUATOR
} rf_token_kind;

// Tokens lie in arrays that close with an END, so the next one is `token + 1`.
typedef struct {
    rf_token_kind kind;
    int length;
    const char *text; // Its spelling, with no NUL.
    const rf_origin *origin;
    int offset, span, line; // In the origin. What a macro gives has the place of its use.
    bool starts_line, follows_space;
    bool is_painted;      // See macro.c.
    const char *function; // Whose definition it is in, or NULL.
} rf_token;

// The arguments for "%.*s".
#define RF_SPELLING(token) ((token)->length < 80 ? (token)->length : 80), (token)->text

// Drops comments and, unless it is a file, #include lines. The origin must outlive the tokens.
rf_token *rf_tokenize(rf_arena *arena, const rf_origin *origin);

// The tokens of a text, or of what a string says, all in the place of the given token.
rf_token *rf_tokenize_at(rf_arena *arena, const rf_token *place, const char *text);
rf_token *rf_tokenize_string(rf_arena *arena, const rf_token *string);

static inline bool rf_token_is(const rf_token *token, const char *spelling) {
    return token->text[0] == spelling[0] && strlen(spelling) == (size_t)token->length &&
           !memcmp(token->text, spelling, (size_t)token->length);
}

static inline bool rf_tokens_match(const rf_token *a, const rf_token *b) {
    return a->length == b->length && !memcmp(a->text, b->text, (size_t)a->length);
}

// Whether it is among words that are separated by single spaces.
bool rf_token_among(const rf_token *token, const char *words);
bool rf_word_among(const char *word, const char *words);

// The token after this one or, if this opens a bracket, after the one that closes it.
const rf_token *rf_token_skip(const rf_token *token);

const rf_place *rf_token_place(rf_arena *arena, const rf_token *first, const rf_token *last);

// Abandons the job with RF_ERR_COMPILE, showing the place.
_Noreturn void rf_error_at(const rf_token *token, const char *format, ...) RF_PRINTF(2);

#endif
