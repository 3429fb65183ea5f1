// Checking, comparing and wording shapes.
#ifndef RF_BASE_SHAPE_H
#define RF_BASE_SHAPE_H

#include "base/error.h"

// Refuses an unknown type, a bad rank, a negative extent and more than 2^62 bytes.
rf_status rf_check_shape(rf_dtype type, const rf_shape *shape);

int64_t rf_shape_size(const rf_shape *shape); // Of a checked shape.
bool rf_shape_equal(const rf_shape *a, const rf_shape *b);

// Widens `shape` by NumPy's broadcasting to cover `other`.
rf_status rf_shape_join(rf_shape *shape, const rf_shape *other);

// Makes a negative axis count from the end, and checks it.
rf_status rf_check_axis(int *axis, int rank);

// "(2, 3)", for messages: rf_shape_text(&shape).text lasts until the end of the statement.
typedef struct {
    char text[RF_MAX_RANK * 22 + 4];
} rf_shape_words;
rf_shape_words rf_shape_text(const rf_shape *shape);

#endif
