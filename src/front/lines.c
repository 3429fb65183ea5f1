// Macros have been expanded in the text and not in the file, so the two are compared as diff does:
// by their longest common subsequence of tokens. An expansion takes the line of the macro's name.
#include "front/lines.h"

#include <stdlib.h>

#include "base/file.h"

enum { WINDOW = 1024 }; // Tokens of each that are compared at a time.

// Tokens match only at equal depths of brackets, so that none is taken for one in an expansion.
typedef struct {
    const rf_token *at;
    int *depths, count;
} run;

// As far as the bracket that closes around them, if any.
static run run_from(rf_arena *arena, const rf_token *first) {
    RF_LIST(int) depths = {0};
    for (int depth = 0; first[depths.count].kind != RF_TOKEN_END;) {
        const rf_token *token = &first[depths.count];
        depth += rf_token_among(token, "( [ {") - rf_token_among(token, ") ] }");
        if (depth < 0) break;
        RF_PUSH(arena, depths, depth);
    }
    return (run){first, depths.at, depths.count};
}

static const rf_token *find_block(rf_arena *arena, const rf_origin *origin) {
    rf_bytes bytes;
    rf_must(rf_file_read(origin->file, &bytes));
    rf_origin file = {.text = rf_clone_text(arena, bytes.data, bytes.size),
                      .file = origin->file,
                      .line = 1,
                      .is_file = true};
    free(bytes.data);
    const rf_token *block = NULL,
                   *token = rf_tokenize(arena, rf_clone(arena, &file, 1, sizeof file));
    for (; token->kind != RF_TOKEN_END && token->line <= origin->line; token++)
        if (rf_token_is(token, "RF_CODE") && rf_token_is(token + 1, "(")) block = token + 2;
    return block;
}

typedef struct {
    run text, file;
    int i, j, matches;              // How far each has been read.
    uint16_t (*common)[WINDOW + 1]; // The subsequence's length from so much further on in each.
    int *lines;                     // For each token of the text.
} comparison;

static bool match(const comparison *c, int i, int j) {
    return c->text.depths[i] == c->file.depths[j] &&
           rf_tokens_match(&c->text.at[i], &c->file.at[j]);
}

static int window(int left) { return left < WINDOW ? left : WINDOW; }

// Only its first half is trusted, since the rest may have better partners beyond it.
static void compare_window(comparison *c) {
    int rows = window(c->text.count - c->i), columns = window(c->file.count - c->j);
    for (int i = rows; i >= 0; i--) {
        for (int j = columns; j >= 0; j--) {
            int length = 0;
            if (i < rows && j < columns && match(c, c->i + i, c->j + j))
                length = c->common[i + 1][j + 1] + 1;
            else if (i < rows && j < columns)
                length = c->common[i + 1][j] > c->common[i][j + 1] ? c->common[i + 1][j]
                                                                   : c->common[i][j + 1];
            c->common[i][j] = (uint16_t)length;
        }
    }
    for (int i = 0, j = 0; i < rows && i < WINDOW / 2 && j < WINDOW / 2;) {
        bool matched = j < columns && match(c, c->i, c->j);
        if (matched || j == columns || c->common[i + 1][j] >= c->common[i][j + 1])
            c->lines[c->i++] = c->file.at[c->j].line, i++;
        else
            c->j++, j++;
        c->matches += matched, c->j += matched, j += matched;
    }
}

typedef struct {
    rf_arena *arena;
    rf_origin origin;
} restoration;

static void restore(void *context) {
    restoration *r = context;
    const rf_token *block = find_block(r->arena, &r->origin);
    if (!block) return;
    comparison c = {run_from(r->arena, rf_tokenize(r->arena, &r->origin)),
                    run_from(r->arena, block),
                    .common = rf_alloc(r->arena, WINDOW + 1, sizeof *c.common)};
    c.lines = RF_NEW(r->arena, int, (size_t)c.text.count);
    while (c.i < c.text.count) compare_window(&c);
    if (2 * c.matches <= c.file.count) return; // It has been edited since, or is another file.

    rf_text text = {.arena = r->arena};
    int line = c.lines[0], copied = 0;
    for (int i = 0; i < c.text.count; i++) {
        rf_text_put(&text, r->origin.text + copied, (size_t)(c.text.at[i].offset - copied));
        copied = c.text.at[i].offset;
        for (; line < c.lines[i]; line++) rf_text_puts(&text, "\n");
    }
    rf_text_puts(&text, r->origin.text + copied);
    r->origin.text = text.data;
    r->origin.line = c.lines[0];
}

rf_origin rf_restore_lines(rf_arena *arena, rf_origin origin) {
    restoration r = {arena, origin};
    if (rf_attempt(restore, &r) != RF_OK) rf_failure_forget();
    return r.origin;
}
