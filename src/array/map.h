// Element-wise nodes, for the public calls that make them.
#ifndef RF_ARRAY_MAP_H
#define RF_ARRAY_MAP_H

#include <rafter/arguments.h>

#include "front/front.h"

// Fails as the array has, if it has. An integer is a weak int64 unless only uint64 holds it.
rf_status rf_operand_type_of(rf_arg_ operand, rf_operand_type *out);

// Broadcasts the operands, converts each to the type that the function takes it in, and maps the
// function, which must live as long as the process. An integer C number that its type cannot hold
// is an error.
rf_array rf_map_function(const rf_scalar_function *function, int count, const rf_arg_ *operands);

rf_array rf_array_failed(rf_status status);

#endif
