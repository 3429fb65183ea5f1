// Compares functions in RF_CODE, as the IR interpreter runs them, with the host compiler's.
#ifndef RF_TEST_FRONT_AGREE_H
#define RF_TEST_FRONT_AGREE_H

#include <rafter.h>

#include "support/test.h"

// Fails unless they agree, to rounding in a double or a float, on a grid of arguments with n from
// 0 to 15.
void check_agreement(void *unit, const char *name, double (*host)(int n, double x),
                     double tolerance);

#define AGREES(function) check_agreement(rf_unit_, #function, function, 1e-13)
#define AGREES_AS_FLOAT(function) check_agreement(rf_unit_, #function, function, 2e-6)

#endif
