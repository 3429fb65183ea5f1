// Copies between a ragged matrix and one whose rows are whole groups, at the speed of memory.
#ifndef RF_LINALG_LINES_H
#define RF_LINALG_LINES_H

#include "array/primitive.h"

// A row-major copy of x, which has three axes, with zeros after each matrix's rows and columns up
// to so many. It makes any handles.
rf_array rf_padded_copy(rf_device *device, rf_array x, int64_t rows, int64_t columns);

#endif
