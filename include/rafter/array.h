// Making, reading, writing and rearranging arrays.
#ifndef RAFTER_ARRAY_H
#define RAFTER_ARRAY_H

#include "arguments.h"

RF_BEGIN_PUBLIC_

rf_array rf_from(const void *data, rf_dtype type, rf_shape shape); // Copies; row-major.
rf_array rf_zeros(rf_dtype type, rf_shape shape);
rf_array rf_ones(rf_dtype type, rf_shape shape);
rf_array rf_full(rf_dtype type, rf_shape shape, double value);
rf_array rf_eye(rf_dtype type, int64_t n);
rf_array rf_arange(rf_dtype type, int64_t n);
rf_array rf_linspace(rf_dtype type, double first, double last, int64_t n);

// These four give zeros for an array that has failed.
rf_dtype rf_dtype_of(rf_array x);
rf_shape rf_shape_of(rf_array x);
int64_t rf_dim(rf_array x, int axis);
int64_t rf_size(rf_array x);

// Converts to `type` as rf_cast does. count must be the array's size.
rf_status rf_read(rf_array x, void *data, rf_dtype type, int64_t count);
double rf_item(rf_array x);     // The one element of a real array; NaN on failure.
rf_status rf_print(rf_array x); // To stdout, laid out as by NumPy.

rf_array rf_copy(rf_array x); // A second variable; costs nothing until one is written.

// x holds value from now on, with value's type and shape.
rf_status rf_assign(rf_array x, rf_array value);

// An index is NumPy's, as a printf format: rf_slice(x, "1:-1, ::2"), rf_slice(x, "%d, None", i).
// The result is read-only, so that no write is lost in a temporary.
rf_array rf_slice(rf_array x, const char *index, ...) __attribute__((format(printf, 2, 3)));

// value, an array or a C number, is broadcast to the slice and converted to x's type.
rf_status rf_set_slice(rf_array x, rf_array value, const char *index, ...)
    __attribute__((format(printf, 3, 4)));
rf_status rf_set_slice_(rf_array x, rf_arg_ value, const char *index, ...)
    __attribute__((format(printf, 3, 4)));
#define rf_set_slice(x, value, ...) rf_set_slice_(x, RF_ARG_(value), __VA_ARGS__)

rf_array rf_reshape(rf_array x, rf_shape shape); // One extent may be -1.
rf_array rf_transpose(rf_array x);               // Swaps the last two axes.
rf_array rf_permute(rf_array x, rf_shape order);
rf_array rf_broadcast(rf_array x, rf_shape shape);
rf_array rf_roll(rf_array x, int64_t shift, int axis);
rf_array rf_concat(int count, const rf_array *arrays, int axis);
rf_array rf_stack(int count, const rf_array *arrays, int axis);

// NumPy's take: indices of any shape replace the axis, and negative ones count from its end.
rf_array rf_take(rf_array x, rf_array indices, int axis);

// x with values, broadcast to the shape of rf_take(x, indices, axis), added at those places.
rf_array rf_scatter_add(rf_array x, rf_array indices, rf_array values, int axis);

// Floating numbers become integers by truncation, and saturate; NaN gives 0.
rf_array rf_cast(rf_array x, rf_dtype type);

RF_END_PUBLIC_

#endif
