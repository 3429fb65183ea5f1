#include "linalg/lines.h"

#include <inttypes.h>

#include "array/shipped.h"
#include "graph/schedule.h"

extern const char rf_source_linalg_lines[];

enum { WORD = 8, CHUNK = 2 * WORD };

static rf_array padded_by_slices(rf_device *device, rf_array x, rf_shape shape) {
    int64_t rows = rf_dim(x, 1), columns = rf_dim(x, 2);
    if (rows == shape.dim[1] && columns == shape.dim[2]) return rf_positive(x);
    rf_array y = rf_fresh(device, rf_dtype_of(x), shape, NULL);
    rf_set_slice(y, x, ":, :%" PRId64 ", :%" PRId64, rows, columns);
    rf_set_slice(y, 0, ":, :%" PRId64 ", %" PRId64 ":", rows, columns);
    rf_set_slice(y, 0, ":, %" PRId64 ":", rows);
    return y;
}

// Whether all the rows are contiguous and evenly spaced, and any that are added come last.
static bool lies_in_lines(const rf_strided *s, const rf_shape *shape, int64_t rows) {
    bool is_one_matrix = shape->dim[0] == 1 ||
                         (rows == shape->dim[1] && s->stride[0] == shape->dim[1] * s->stride[1]);
    return is_one_matrix && s->stride[2] == 1 && s->first.buffer->address % WORD == 0;
}

rf_array rf_padded_copy(rf_device *device, rf_array x, int64_t rows, int64_t columns) {
    rf_strided s;
    RF_TRY_ARRAY(rf_strides_of(x, &s));
    rf_shape own = rf_shape_of(x), shape = RF_SHAPE(own.dim[0], rows, columns);
    if (!lies_in_lines(&s, &own, rows)) return padded_by_slices(device, x, shape);

    int64_t size = (int64_t)rf_dtype_size(rf_dtype_of(x)), count = rf_shape_size(&shape);
    int64_t chunks = rf_divide_up(count * size, CHUNK);
    rf_span from = {s.first.buffer, 0}, to;
    rf_array y = rf_fresh(device, rf_dtype_of(x), RF_SHAPE(chunks * CHUNK / size), &to);
    RF_TRY_ARRAY(rf_inherit_fault(y, s.base));
    const rf_bare_argument arguments[] = {{.memory = from},
                                          {.memory = from},
                                          {.number = from.buffer->bytes / WORD},
                                          {.number = s.first.offset},
                                          {.number = own.dim[0] * own.dim[1]},
                                          {.number = own.dim[2] * size},
                                          {.number = s.stride[1] * size},
                                          {.number = columns * size},
                                          {.memory = to}};
    RF_TRY_ARRAY(rf_shipped_run(rf_shipped(rf_source_linalg_lines), "respace",
                                &(rf_thread_grid){.threads = {chunks, 1, 1}}, device, arguments));
    y = rf_reshape(rf_slice(y, ":%" PRId64, count), shape);
    RF_TRY_ARRAY(rf_stored(y, &to)); // In place.
    return y;
}
