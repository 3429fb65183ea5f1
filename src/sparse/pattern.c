#include "sparse/pattern.h"

#include <math.h>
#include <stdlib.h>

#include "graph/eval.h"

enum {
    FEWEST_TO_SHARE = 7, // Entries in a run, on average. Then each thread has about two, or more.
    LONG = 8,            // Times the mean length of a row, within these bounds:
    NEVER_LONG = 32,
    ALWAYS_LONG = 1024,
    PIECE = 512,
    PIECES_TO_A_LANE = 16,
    WORTH_DIAGONALS = 1 << 18, // Entries. Fewer stay in a cache.
    OVERSHOOT = 1 << 16        // More than a kernel counts past the last entry.
};

rf_dtype rf_index_type(rf_shape shape, int64_t entry_count) {
    bool fits = shape.dim[0] <= INT32_MAX && shape.dim[1] <= INT32_MAX;
    return fits && entry_count <= INT32_MAX - OVERSHOOT ? RF_I32 : RF_I64;
}

static void destroy(rf_attachment *self) {
    rf_pattern *p = (rf_pattern *)self;
    rf_node *nodes[] = {p->columns,      p->rows.bounds,      p->pieces.bounds, p->long_rows,
                        p->first_pieces, p->transposed_order, p->diagonals};
    for (int i = 0; i < RF_LEN(nodes); i++) rf_node_release(nodes[i]);
    rf_pattern_release(p->transposed);
    free(p);
}

static rf_status store(rf_array x, rf_dtype type, rf_node **out) {
    rf_node *node;
    RF_TRY(rf_node_of(rf_cast(x, type), &node));
    RF_TRY(rf_evaluate(1, &node));
    *out = rf_node_retain(node);
    return RF_OK;
}

static double mean_of(int64_t total, int64_t count) {
    return count ? (double)total / (double)count : 0;
}

// The logarithm of how many threads share a run of this length.
static int shift_for(const rf_device *device, double length) {
    int shift = 0;
    while (length >= FEWEST_TO_SHARE && 2 << shift <= device->target.warp &&
           length >= 1.75 * (2 << shift))
        shift++;
    return shift;
}

static rf_status total_of(rf_array x, int64_t *out) {
    return rf_read(rf_sum(x, RF_ALL), out, RF_I64, 1);
}

static rf_status cut_into_pieces(rf_pattern *p, rf_array long_rows, rf_array starts) {
    rf_array firsts = rf_take(starts, long_rows, 0),
             ends = rf_take(starts, rf_add(long_rows, 1), 0);
    rf_array lengths = rf_sub(ends, firsts);
    rf_array counts = rf_floor_divide(rf_add(lengths, PIECE - 1), PIECE);
    int64_t entries, count;
    RF_TRY(total_of(lengths, &entries));
    RF_TRY(total_of(counts, &count));

    rf_array zero = rf_array_filled(p->device, RF_I64, RF_SHAPE(1), 0), upto = rf_cumsum(counts, 0);
    rf_array first_pieces = rf_concat(2, (rf_array[]){zero, upto}, 0);
    rf_array piece = rf_array_counting(p->device, count);
    rf_array owner = rf_searchsorted(upto, piece, RF_AFTER_EQUALS);
    rf_array place = rf_sub(piece, rf_take(first_pieces, owner, 0));
    rf_array first = rf_add(rf_take(firsts, owner, 0), rf_mul(place, PIECE));
    rf_array end = rf_minimum(rf_add(first, PIECE), rf_take(ends, owner, 0));

    p->pieces = (rf_runs){count, count, NULL, PIECE, shift_for(p->device, mean_of(entries, count))};
    // A minority of the rows has much of the work.
    p->is_skewed = entries >= p->entry_count / 4 && rf_size(long_rows) < p->row_count / 8;
    int64_t most;
    RF_TRY(rf_read(rf_max(counts, RF_ALL), &most, RF_I64, 1));
    p->joining_shift = shift_for(p->device, mean_of(most, PIECES_TO_A_LANE));
    RF_TRY(store(rf_concat(2, (rf_array[]){first, end}, 0), p->columns->type, &p->pieces.bounds));
    RF_TRY(store(first_pieces, RF_I64, &p->first_pieces));
    return store(long_rows, RF_I64, &p->long_rows);
}

static rf_status compress(rf_pattern *p, rf_array rows, rf_array columns, rf_dtype index) {
    RF_TEMPORARIES;
    rf_array each = rf_cast(rf_array_counting(p->device, p->row_count + 1), index);
    rf_array starts = rf_searchsorted(rf_cast(rows, index), each, RF_BEFORE_EQUALS);
    double mean = mean_of(p->entry_count, p->row_count);
    int longest = (int)fmin(fmax(LONG * mean, NEVER_LONG), ALWAYS_LONG);
    if (p->device->target.warp == 1) longest = ALWAYS_LONG; // It holds up no neighbour.
    p->rows = (rf_runs){p->row_count, 1, NULL, longest, shift_for(p->device, mean)};
    RF_TRY(store(columns, index, &p->columns));
    RF_TRY(store(starts, index, &p->rows.bounds));
    if (p->entry_count == p->row_count && p->row_count == p->column_count)
        RF_TRY(rf_read(rf_all(rf_equal(rows, columns), RF_ALL), &p->is_diagonal, RF_BOOL, 1));
    if (p->is_diagonal || p->entry_count <= longest) return RF_OK;

    rf_array lengths = rf_sub(rf_slice(starts, "1:"), rf_slice(starts, ":-1"));
    rf_array is_long = rf_greater(lengths, longest);
    int64_t long_count;
    RF_TRY(total_of(is_long, &long_count));
    return long_count ? cut_into_pieces(p, rf_nonzero(is_long), starts) : RF_OK;
}

rf_status rf_pattern_use_diagonals(rf_pattern *p, rf_array rows) {
    RF_TEMPORARIES;
    if (p->long_rows || p->is_diagonal) return RF_OK;
    rf_dtype index = p->columns->type;
    rf_array offsets = rf_sub(rf_array_of(p->columns), rf_cast(rows, index)), diagonals, choices;
    RF_TRY(rf_find_diagonals(offsets, &diagonals, &choices));
    if (!diagonals.id) return RF_OK;
    RF_HELD columns = p->columns;
    p->columns = NULL;
    RF_TRY(store(diagonals, index, &p->diagonals));
    return store(choices, RF_U8, &p->columns);
}

rf_status rf_pattern_new(rf_array rows, rf_array columns, rf_shape shape, rf_pattern **out) {
    rf_node *node;
    RF_TRY(rf_node_of(rows, &node));
    rf_pattern *p = malloc(sizeof *p);
    if (!p) return rf_out_of_memory();
    *p = (rf_pattern){.counted = {1, destroy},
                      .device = node->device,
                      .row_count = shape.dim[0],
                      .column_count = shape.dim[1],
                      .entry_count = node->size};
    rf_status status = compress(p, rows, columns, rf_index_type(shape, p->entry_count));
    if (status == RF_OK && p->entry_count >= WORTH_DIAGONALS)
        status = rf_pattern_use_diagonals(p, rows);
    if (status == RF_OK)
        *out = p;
    else
        rf_pattern_release(p);
    return status;
}

rf_array rf_entry_rows(const rf_pattern *p) {
    RF_TEMPORARIES;
    rf_array entries = rf_cast(rf_array_counting(p->device, p->entry_count), p->rows.bounds->type);
    rf_array ends = rf_slice(rf_array_of(p->rows.bounds), "1:");
    return rf_array_result(rf_searchsorted(ends, entries, RF_AFTER_EQUALS));
}

rf_array rf_entry_columns(const rf_pattern *p) {
    RF_TEMPORARIES;
    rf_array columns = rf_array_of(p->columns);
    if (!p->diagonals) return rf_array_result(columns);
    rf_array offsets = rf_take(rf_array_of(p->diagonals), columns, 0);
    return rf_array_result(rf_cast(rf_add(rf_entry_rows(p), offsets), p->diagonals->type));
}

// The sort is stable, so each column's entries stay in the order of their rows.
static rf_status find_transposed(rf_pattern *p) {
    RF_TEMPORARIES;
    rf_array columns = rf_entry_columns(p), order = rf_argsort(columns, 0);
    if (!p->transposed_order) RF_TRY(store(order, p->rows.bounds->type, &p->transposed_order));
    return rf_pattern_new(rf_take(columns, order, 0), rf_take(rf_entry_rows(p), order, 0),
                          RF_SHAPE(p->column_count, p->row_count), &p->transposed);
}

rf_status rf_matrix_transpose(rf_matrix a, rf_matrix *out) {
    rf_pattern *p = a.pattern;
    if (!p->transposed) RF_TRY(find_transposed(p));
    *out = (rf_matrix){p->transposed, rf_take(a.values, rf_array_of(p->transposed_order), 0)};
    return rf_status_of(out->values);
}

rf_status rf_matrix_adjoint(rf_matrix a, rf_matrix *out) {
    RF_TRY(rf_matrix_transpose(a, out));
    out->values = rf_conj(out->values);
    return rf_status_of(out->values);
}
