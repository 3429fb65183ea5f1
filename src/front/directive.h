// What a pragma of OpenMP or OpenACC asks for. For jobs (see arena.h).
#ifndef RF_FRONT_DIRECTIVE_H
#define RF_FRONT_DIRECTIVE_H

#include "front/parse.h"

typedef struct {
    const rf_token *token;
    bool is_openacc;
    bool starts_team, shares_loop, has_sections, excludes;
    bool is_serial, is_unproven, is_independent; // OpenACC's seq; kernels or auto; independent.
    rf_exclusion exclusion;
    int64_t collapse;
    rf_clauses clauses; // Reductions are TERMs or SECTIONs.
    RF_LIST(const rf_expr *) last_values;
    const rf_token *serial_clause; // One that only a serial loop can honour.
} rf_directive;

// Takes `_Pragma ( ... )`, with a string or tokens inside. Other kinds of pragma ask for nothing.
rf_directive rf_parse_directive(rf_parser *p);

#endif
