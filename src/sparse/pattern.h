// Where a sparse matrix has entries, and how their work is shared among threads. Matrices that
// differ only in their values have one pattern.
#ifndef RF_SPARSE_PATTERN_H
#define RF_SPARSE_PATTERN_H

#include "array/primitive.h"

// Runs of entries, each of which a few threads add up: see kernels/product.c.
typedef struct {
    int64_t count, gap;
    rf_node *bounds;
    int longest, shift;
} rf_runs;

typedef struct rf_pattern {
    rf_attachment counted;
    rf_device *device;
    int64_t row_count, column_count, entry_count;
    rf_node *columns;   // Ascending in each row. Like the runs' bounds, int32 where that suffices.
    rf_node *diagonals; // Or NULL. Each is a column less a row, and `columns` picks one by a byte.
    rf_runs rows;
    bool is_diagonal; // Square, with every entry of the diagonal and no other.

    // Rows that would hold up their neighbours are cut into pieces. These may be NULL.
    rf_runs pieces;
    rf_node *long_rows, *first_pieces;
    int joining_shift;
    bool is_skewed;

    // Made when first needed.
    struct rf_pattern *transposed;
    rf_node *transposed_order; // The entry here for each entry there.
} rf_pattern;

// From the places of distinct entries, in order. Gives a new reference.
rf_status rf_pattern_new(rf_array rows, rf_array columns, rf_shape shape, rf_pattern **out);
static inline void rf_pattern_release(rf_pattern *pattern) {
    if (pattern) rf_attachment_release(&pattern->counted);
}

rf_dtype rf_index_type(rf_shape shape, int64_t entry_count);
rf_array rf_entry_rows(const rf_pattern *pattern);    // As int64.
rf_array rf_entry_columns(const rf_pattern *pattern); // In the type of the runs' bounds.

// Gives the pattern `diagonals` if it has few, and no long rows. A large one is made so.
rf_status rf_pattern_use_diagonals(rf_pattern *pattern, rf_array rows);

// The distinct offsets, and the place of each offset among them as uint8; or zeroed handles, if
// there are too many. It makes any handles.
rf_status rf_find_diagonals(rf_array offsets, rf_array *diagonals, rf_array *choices);

// A pattern with values, both borrowed.
typedef struct {
    rf_pattern *pattern;
    rf_array values;
} rf_matrix;

rf_status rf_matrix_transpose(rf_matrix a, rf_matrix *out);
rf_status rf_matrix_adjoint(rf_matrix a, rf_matrix *out); // Conjugated too.

#endif
