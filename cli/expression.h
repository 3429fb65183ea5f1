// RF_MAP expressions in which sum, mean, min and max of one argument reduce over all axes.
#ifndef RAFTER_CLI_EXPRESSION_H
#define RAFTER_CLI_EXPRESSION_H

#include <rafter.h>

size_t identifier_length(const char *text); // 0 if text does not start with one.

// Nothing is computed yet. The reductions are added to `variables`. Gives an exit status, having
// reported any failure.
int evaluate(const char *expression, rf_table variables, rf_array *out);

#endif
