// C to IR. Functions that it gives are simplified and contracted, are cached, and live as long as
// the process, so a caller may tell them apart by address.
#ifndef RF_FRONT_FRONT_H
#define RF_FRONT_FRONT_H

#include "ir/ir.h"

enum { RF_MAX_ARGUMENTS = 32 };

// The device code of one source file.
typedef struct rf_unit rf_unit;

// Adds text that the host has preprocessed, creating *unit if it is NULL. Pieces are read in
// rising `order`, and not until they are first needed.
rf_status rf_unit_add(rf_unit **unit, const char *source, const char *file, int line, int order);

// A scalar function of numbers (see number.h for how complex ones are passed).
typedef struct {
    const rf_func *func;
    rf_dtype result;
    rf_dtype operands[RF_MAX_ARGUMENTS]; // What each must be converted to before the call.
} rf_scalar_function;

// An RF_MAP expression over `names`, which are separated by commas. unit may be NULL. An array
// keeps its type as an operand. A weak one takes the type that it is used in, if that is a single
// type.
rf_status rf_front_map(rf_unit *unit, const char *expression, const char *names, int count,
                       const rf_operand_type *types, const rf_scalar_function **out);

// A function of numbers in kernel C that ships with Rafter. `source` is a file under a kernels/
// folder, as embedded by the build; it sees <math.h> and <complex.h>. In it, rf_elem is `elem`,
// and rf_complex_elem is the complex type with such parts.
rf_status rf_front_shipped(const char *source, const char *name, rf_dtype elem,
                           const rf_scalar_function **out);

#endif
