// Macros: defining them, and replacing them in a run of tokens. For jobs (see arena.h).
#ifndef RF_FRONT_MACRO_H
#define RF_FRONT_MACRO_H

#include "base/dict.h"
#include "front/parse.h"

typedef struct {
    const rf_token *first, *end;
} rf_run;

typedef RF_LIST(rf_token) rf_tokens;
typedef RF_LIST(rf_run) rf_runs;

void rf_runs_append(rf_arena *arena, rf_runs *runs, rf_run run); // Joins runs that touch.

// What #line has said of the file that is being read. Errors still give the true place.
typedef struct {
    int64_t shift;
    const rf_token *file; // A string, or NULL.
} rf_numbering;

// Start with {.arena = arena}.
typedef struct {
    rf_arena *arena;
    rf_dict by_name;
    rf_headers headers; // The system's that are included.
    rf_dict forgotten;  // By name: the headers that were included when #undef last named it.
    rf_numbering numbering;
    bool in_condition;
    int depth, counter;
    int64_t work;
} rf_macros;

// Counts tokens against the limit for a file.
void rf_macros_spend(rf_macros *macros, rf_run run);

void rf_macro_define(rf_macros *macros, rf_run line); // It starts with the name.
void rf_macro_forget(rf_macros *macros, const rf_token *name);
bool rf_macro_exists(const rf_macros *macros, const rf_token *name);
bool rf_macro_is_from_header(const rf_macros *macros, const rf_token *name); // See predefined.c.
rf_run rf_macros_expand(rf_macros *macros, rf_run run);
rf_runs rf_macros_expand_all(rf_macros *macros, rf_runs runs); // As if joined.

// A token with that spelling, in the place of another.
rf_token rf_token_like(const rf_token *place, rf_token_kind kind, const char *spelling);

// condition.c: the expression of an #if.
bool rf_condition_holds(rf_macros *macros, const rf_token *directive, rf_run line);

#endif
