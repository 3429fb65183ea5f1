// Sparse matrices: from triplets, and into other forms.
#include "sparse/matrix.h"

#include <inttypes.h>
#include <stdlib.h>

#include "graph/eval.h"

// ---- Handles

typedef struct {
    rf_pattern *pattern;
    rf_node *values;
} contents;

static void release(void *object) {
    contents *c = object;
    rf_pattern_release(c->pattern);
    rf_node_unpin(c->values);
    free(c);
}

static const rf_handle_kind sparse_kind = {"a sparse matrix", release};

rf_status rf_matrix_of(rf_sparse a, rf_matrix *out) {
    rf_handle *handle;
    RF_TRY(rf_handle_find(a.id, &sparse_kind, &handle));
    const contents *c = handle->object;
    *out = (rf_matrix){c->pattern, rf_array_of(c->values)};
    return rf_status_of(out->values);
}

rf_sparse rf_sparse_of(rf_matrix a) {
    rf_node *values;
    rf_status status = rf_node_of(a.values, &values);
    if (status == RF_OK) status = rf_evaluate(1, &values);
    if (status != RF_OK) return rf_sparse_failed(status);
    contents *c = malloc(sizeof *c);
    if (!c) return rf_sparse_failed(rf_out_of_memory());
    *c = (contents){a.pattern, rf_node_pin(values)};
    a.pattern->counted.refs++;
    return (rf_sparse){rf_handle_new(&sparse_kind, c)};
}

// ---- From triplets

static rf_status check_triplets(rf_triplets t, rf_shape shape) {
    static const char *const names[] = {"rows", "columns", "values"};
    const rf_array arrays[] = {t.rows, t.columns, t.values};
    rf_node *nodes[3];
    for (int i = 0; i < 3; i++) {
        RF_TRY(rf_node_of(arrays[i], &nodes[i]));
        if (nodes[i]->shape.rank != 1 || nodes[i]->size != nodes[0]->size)
            return rf_fail(RF_ERR_SHAPE,
                           "the %s have shape %s, but the rows, columns and values must be vectors "
                           "of one length",
                           names[i], rf_shape_text(&nodes[i]->shape).text);
        if (i < 2 && !rf_is_integer(nodes[i]->type))
            return rf_fail(RF_ERR_TYPE, "the %s are %s, not integers; rf_cast them", names[i],
                           rf_dtype_name(nodes[i]->type));
        if (nodes[i]->device != nodes[0]->device)
            return rf_fail(RF_ERR_DEVICE,
                           "the rows are on %s and the %s on %s; move one with rf_to",
                           nodes[0]->device->name, names[i], nodes[i]->device->name);
    }
    if (shape.rank != 2)
        return rf_fail(RF_ERR_SHAPE, "a sparse matrix has 2 axes, but the shape has %d",
                       shape.rank);
    RF_TRY(rf_check_shape(RF_I64, &RF_SHAPE(shape.dim[0])));
    return rf_check_shape(RF_BOOL, &RF_SHAPE(shape.dim[1]));
}

static rf_status count_true(rf_array mask, int64_t *out) {
    return rf_read(rf_count_nonzero(mask, RF_ALL), out, RF_I64, 1);
}

static rf_status check_indices(rf_array indices, int64_t extent, const char *name) {
    rf_array is_bad =
        rf_logical_or(rf_less(indices, 0), rf_greater_equal(rf_cast(indices, RF_U64), extent));
    int64_t bad, entry, index;
    RF_TRY(count_true(is_bad, &bad));
    if (!bad) return RF_OK;
    RF_TRY(rf_read(rf_argmax(is_bad, RF_ALL), &entry, RF_I64, 1));
    RF_TRY(rf_read(rf_slice(indices, "%" PRId64, entry), &index, RF_I64, 1));
    bool is_negative = index < 0 && rf_is_signed(rf_dtype_of(indices));
    return rf_fail(RF_ERR_ARGUMENT,
                   "entry %" PRId64 " has %s %s%" PRIu64 ", but the matrix has %" PRId64
                   " %ss, counted from 0",
                   entry, name, is_negative ? "-" : "",
                   is_negative ? -(uint64_t)index : (uint64_t)index, extent, name);
}

// For each entry but the first, a number with the sign of its step from the one before.
static rf_array steps_of(rf_triplets t) {
    rf_array down = rf_sub(rf_slice(t.rows, "1:"), rf_slice(t.rows, ":-1"));
    return rf_where(down, down, rf_sub(rf_slice(t.columns, "1:"), rf_slice(t.columns, ":-1")));
}

static rf_status put_in_order(rf_triplets *t) {
    int64_t backward;
    RF_TRY(count_true(rf_less(steps_of(*t), 0), &backward));
    if (!backward) return RF_OK;
    rf_array by_column = rf_argsort(t->columns, 0);
    rf_array order = rf_take(by_column, rf_argsort(rf_take(t->rows, by_column, 0), 0), 0);
    *t = (rf_triplets){rf_take(t->rows, order, 0), rf_take(t->columns, order, 0),
                       rf_take(t->values, order, 0)};
    return rf_eval_all(3, (rf_array[]){t->rows, t->columns, t->values});
}

static rf_status add_duplicates(rf_device *device, rf_triplets *t) {
    rf_array differs = rf_not_equal(steps_of(*t), 0);
    int64_t distinct;
    RF_TRY(count_true(differs, &distinct));
    if (distinct == rf_size(differs)) return RF_OK;
    rf_array yes = rf_array_filled(device, RF_BOOL, RF_SHAPE(1), 1);
    rf_array offsets = rf_nonzero(rf_concat(3, (rf_array[]){yes, differs, yes}, 0));
    rf_array firsts = rf_slice(offsets, ":-1");
    *t = (rf_triplets){rf_take(t->rows, firsts, 0), rf_take(t->columns, firsts, 0),
                       rf_cast(rf_segment_sum(t->values, offsets, 0), rf_dtype_of(t->values))};
    return rf_status_of(t->values);
}

static rf_status build(rf_triplets t, rf_shape shape, rf_matrix *out) {
    RF_TRY(check_triplets(t, shape));
    RF_TRY(check_indices(t.rows, shape.dim[0], "row"));
    RF_TRY(check_indices(t.columns, shape.dim[1], "column"));
    rf_node *values;
    RF_TRY(rf_node_of(t.values, &values));
    rf_dtype index = rf_index_type(shape, values->size);
    t.rows = rf_cast(t.rows, index);
    t.columns = rf_cast(t.columns, index);
    RF_TRY(put_in_order(&t));
    RF_TRY(add_duplicates(values->device, &t));
    out->values = t.values;
    return rf_pattern_new(t.rows, t.columns, shape, &out->pattern);
}

rf_sparse rf_sparse_from(rf_array rows, rf_array columns, rf_array values, rf_shape shape) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_matrix a;
    rf_status status = build((rf_triplets){rows, columns, values}, shape, &a);
    if (status != RF_OK) return rf_sparse_failed(status);
    rf_sparse result = rf_sparse_of(a);
    rf_pattern_release(a.pattern);
    return rf_sparse_result(result);
}

// ---- Other forms

rf_shape rf_sparse_shape(rf_sparse a) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_matrix m;
    if (rf_matrix_of(a, &m) != RF_OK) return (rf_shape){0};
    return RF_SHAPE(m.pattern->row_count, m.pattern->column_count);
}

rf_triplets rf_sparse_triplets(rf_sparse a) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_matrix m;
    rf_status status = rf_matrix_of(a, &m);
    if (status != RF_OK) {
        rf_array failed = rf_array_failed(status);
        return (rf_triplets){failed, failed, failed};
    }
    return (rf_triplets){rf_array_result(rf_entry_rows(m.pattern)),
                         rf_array_result(rf_cast(rf_entry_columns(m.pattern), RF_I64)),
                         rf_array_result(m.values)};
}

// No place is given twice, so the order in which they are added does not matter.
static rf_array spread(rf_array values, rf_array places, rf_shape shape) {
    rf_node *node;
    RF_TRY_ARRAY(rf_node_of(values, &node));
    RF_TRY_ARRAY(rf_check_shape(node->type, &shape));
    rf_array zeros = rf_array_filled(node->device, node->type, RF_SHAPE(rf_shape_size(&shape)), 0);
    return rf_reshape(rf_scatter_add(zeros, places, values, 0), shape);
}

rf_array rf_sparse_dense(rf_sparse a) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_triplets t = rf_sparse_triplets(a);
    RF_TRY_ARRAY(rf_status_of(t.rows));
    rf_shape shape = rf_sparse_shape(a);
    return rf_array_result(
        spread(t.values, rf_add(rf_mul(t.rows, shape.dim[1]), t.columns), shape));
}

rf_array rf_sparse_diagonal(rf_sparse a) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_triplets t = rf_sparse_triplets(a);
    RF_TRY_ARRAY(rf_status_of(t.rows));
    rf_shape shape = rf_sparse_shape(a);
    rf_array entries = rf_nonzero(rf_equal(t.rows, t.columns));
    return rf_array_result(spread(rf_take(t.values, entries, 0), rf_take(t.rows, entries, 0),
                                  RF_SHAPE(shape.dim[shape.dim[1] < shape.dim[0]])));
}

rf_sparse rf_sparse_transpose(rf_sparse a) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_matrix m;
    rf_status status = rf_matrix_of(a, &m);
    if (status == RF_OK) status = rf_matrix_transpose(m, &m);
    return status == RF_OK ? rf_sparse_result(rf_sparse_of(m)) : rf_sparse_failed(status);
}
