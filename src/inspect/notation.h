// IR in a textbook's notation: named steps, with ordinary expressions between them.
#ifndef RF_INSPECT_NOTATION_H
#define RF_INSPECT_NOTATION_H

#include "ir/ir.h"

// The lists are by id.
typedef struct {
    const char **values;  // What to call each; NULL for no preference. Params must have names.
    const char **objects; // None is NULL.

    // If not NULL, the operand that an instruction merely passes on, under its own name.
    const rf_instr **passed;
    const char **results; // By position.
} rf_legend;

// For jobs (see arena.h).
void rf_print_notation(rf_text *text, const rf_func *func, const rf_legend *legend);

#endif
