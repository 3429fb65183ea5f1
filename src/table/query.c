// New tables from old: select, filter, sort and group, all as array operations on the device.
#include "table/query.h"

#include <inttypes.h>

#include "array/array.h"
#include "array/table.h"
#include "base/dtype.h"

// For the public calls, which give a table.
#define TRY_TABLE(call)                                                   \
    do {                                                                  \
        rf_status tried_ = (call);                                        \
        if (tried_ != RF_OK) return (rf_table){rf_handle_failed(tried_)}; \
    } while (0)

static rf_table finished(rf_table result) {
    TRY_TABLE(rf_status_of(result));
    rf_handle_keep(result.id);
    return result;
}

static rf_status start_from(rf_table table, rf_table *result) {
    RF_TRY(rf_check_table(table));
    *result = rf_table_new();
    const char *key;
    for (int i = 0; (key = rf_table_metadata_key(table, i)); i++)
        RF_TRY(rf_table_set_metadata(*result, key, rf_table_metadata(table, key)));
    return rf_status_of(*result);
}

static rf_status add(rf_table result, const char *name, rf_array x, const rf_labels *labels) {
    RF_TRY(rf_status_of(x));
    RF_TRY(rf_check_text(name, "name"));
    if (rf_table_has(result, name))
        return rf_fail(RF_ERR_ARGUMENT, "the result would have two columns called \"%s\"", name);
    return labels ? rf_table_set_text(result, name, x, labels->count, labels->at)
                  : rf_table_set(result, name, x);
}

// The vector that decides the rows, and what to call it in a message.
typedef struct {
    const char *what;
    int64_t rows;
} guide;

static rf_status check_rows(guide by, const char *name, rf_array x) {
    RF_TRY(rf_status_of(x));
    rf_shape shape = rf_shape_of(x);
    if (shape.rank > 0 && shape.dim[0] == by.rows) return RF_OK;
    return rf_fail(RF_ERR_SHAPE, "\"%s\" has shape %s, but %s has %" PRId64 " rows", name,
                   rf_shape_text(&shape).text, by.what, by.rows);
}

static rf_status take_rows(rf_table table, guide by, rf_array places, rf_table result) {
    const char *name;
    RF_TRY(rf_status_of(places));
    for (int i = 0; (name = rf_table_column_name(table, i)); i++) {
        rf_array x = rf_table_get(table, name);
        RF_TRY(check_rows(by, name, x));
        RF_TRY(add(result, name, rf_take(x, places, 0), rf_table_labels(table, name)));
    }
    return RF_OK;
}

rf_table rf_table_take(rf_table table, rf_array places, int64_t rows, const char *what) {
    RF_TEMPORARIES;
    rf_table result;
    TRY_TABLE(start_from(table, &result));
    TRY_TABLE(take_rows(table, (guide){what, rows}, places, result));
    return finished(result);
}

rf_table rf_table_select(rf_table table, int count, const char *const *names) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_table result;
    TRY_TABLE(start_from(table, &result));
    TRY_TABLE(rf_check_list(count, names));
    for (int i = 0; i < count; i++)
        TRY_TABLE(
            add(result, names[i], rf_table_get(table, names[i]), rf_table_labels(table, names[i])));
    return finished(result);
}

rf_table rf_table_filter(rf_table table, rf_array mask) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_table result;
    rf_node *node;
    TRY_TABLE(start_from(table, &result));
    TRY_TABLE(rf_node_of(mask, &node));
    if (node->type != RF_BOOL || node->shape.rank != 1)
        TRY_TABLE(rf_fail(node->type != RF_BOOL ? RF_ERR_TYPE : RF_ERR_SHAPE,
                          "the mask is %s of shape %s, not a bool for each row; make it with a "
                          "comparison, such as rf_greater or rf_table_equal",
                          rf_dtype_name(node->type), rf_shape_text(&node->shape).text));
    TRY_TABLE(take_rows(table, (guide){"the mask", node->size}, rf_nonzero(mask), result));
    return finished(result);
}

// ---- Sorting

// A vector whose ascending order is the one wanted.
static rf_array sort_key(rf_table table, const char *name, rf_sort_order order) {
    rf_array x = rf_table_get(table, name);
    RF_TRY_ARRAY(rf_status_of(x));
    rf_shape shape = rf_shape_of(x);
    rf_dtype type = rf_dtype_of(x);
    if (shape.rank != 1 || rf_is_complex(type))
        return rf_array_failed(
            rf_fail(shape.rank != 1 ? RF_ERR_SHAPE : RF_ERR_TYPE,
                    "a key is a vector of text or real numbers, but \"%s\" is %s "
                    "of shape %s",
                    name, rf_dtype_name(type), rf_shape_text(&shape).text));
    rf_array key = rf_detach(x);
    if (order == RF_DESCENDING) key = rf_is_float(type) ? rf_neg(key) : rf_bitwise_invert(key);
    return rf_table_labels(table, name) ? rf_where(rf_less(x, 0), INT32_MAX, key) : key;
}

rf_table rf_table_sort(rf_table table, const char *name, rf_sort_order order) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_table result;
    TRY_TABLE(start_from(table, &result));
    if (order != RF_ASCENDING && order != RF_DESCENDING)
        TRY_TABLE(rf_fail(RF_ERR_ARGUMENT, "the order is RF_ASCENDING or RF_DESCENDING"));
    rf_array places = rf_argsort(sort_key(table, name, order), 0);
    TRY_TABLE(take_rows(table, (guide){"the key", rf_size(places)}, places, result));
    return finished(result);
}

// ---- Grouping

typedef struct {
    rf_table table;
    guide by;
    rf_array order;   // The rows, sorted by the keys.
    rf_array offsets; // Where each group starts in that order, and where the last ends.
} grouping;

static rf_array differs_from_previous(rf_array sorted) {
    rf_array previous = rf_roll(sorted, 1, 0), differs = rf_not_equal(sorted, previous);
    if (!rf_is_float(rf_dtype_of(sorted))) return differs;
    return rf_where(rf_isnan(sorted), rf_logical_not(rf_isnan(previous)), differs);
}

// Stable sorts, from the last key to the first, order the rows by all of them.
static rf_status form_groups(grouping *g, int count, const char *const *keys) {
    if (count == 0) return rf_fail(RF_ERR_ARGUMENT, "there must be a key to group by");
    rf_node *first;
    RF_TRY(rf_node_of(sort_key(g->table, keys[0], RF_ASCENDING), &first));
    g->by = (guide){"the first key", first->size};
    for (int i = count - 1; i >= 0; i--) {
        rf_array key = sort_key(g->table, keys[i], RF_ASCENDING);
        RF_TRY(check_rows(g->by, keys[i], key));
        g->order = g->order.id ? rf_take(g->order, rf_argsort(rf_take(key, g->order, 0), 0), 0)
                               : rf_argsort(key, 0);
    }
    rf_array starts = rf_equal(rf_array_counting(first->device, g->by.rows), 0);
    for (int i = 0; i < count; i++) {
        rf_array sorted = rf_take(sort_key(g->table, keys[i], RF_ASCENDING), g->order, 0);
        starts = rf_logical_or(starts, differs_from_previous(sorted));
    }
    rf_array end = rf_array_filled(first->device, RF_BOOL, RF_SHAPE(1), 1);
    g->offsets = rf_nonzero(rf_concat(2, (rf_array[]){starts, end}, 0));
    return rf_status_of(g->offsets);
}

static rf_array summarise_numbers(const grouping *g, rf_array x, rf_group_statistic statistic) {
    rf_dtype type = rf_dtype_of(x);
    bool inexact = rf_is_float(type) || rf_is_complex(type);
    rf_array present = rf_equal(x, x), counts = rf_segment_sum(present, g->offsets, 0);
    if (statistic == RF_GROUP_COUNT) return counts;
    rf_array values = inexact ? rf_where(present, x, 0) : x;
    if (statistic == RF_GROUP_SUM) return rf_segment_sum(values, g->offsets, 0);
    rf_dtype wide = inexact ? rf_promote(type, RF_F32) : RF_F64;
    rf_array sums = rf_segment_sum(rf_cast(values, wide), g->offsets, 0);
    return rf_cast(rf_div(sums, rf_cast(counts, wide)), inexact ? type : wide);
}

static rf_array summarise(const grouping *g, const rf_summary *s) {
    if (s->statistic != RF_GROUP_COUNT && s->statistic != RF_GROUP_SUM &&
        s->statistic != RF_GROUP_MEAN)
        return rf_array_failed(rf_fail(
            RF_ERR_ARGUMENT, "the statistic is RF_GROUP_COUNT, RF_GROUP_SUM or RF_GROUP_MEAN"));
    if (!s->column && s->statistic == RF_GROUP_COUNT)
        return rf_sub(rf_slice(g->offsets, "1:"), rf_slice(g->offsets, ":-1"));
    rf_array x = rf_table_get(g->table, s->column);
    RF_TRY_ARRAY(check_rows(g->by, s->column, x));
    x = rf_take(x, g->order, 0);
    if (!rf_table_labels(g->table, s->column)) return summarise_numbers(g, x, s->statistic);
    if (s->statistic == RF_GROUP_COUNT)
        return rf_segment_sum(rf_greater_equal(x, 0), g->offsets, 0);
    return rf_array_failed(
        rf_fail(RF_ERR_TYPE, "\"%s\" is text, which can be counted but not added", s->column));
}

rf_table rf_table_group(rf_table table, int key_count, const char *const *keys, int summary_count,
                        const rf_summary *summaries) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_table result;
    grouping g = {.table = table};
    TRY_TABLE(start_from(table, &result));
    TRY_TABLE(rf_check_list(key_count, keys));
    TRY_TABLE(rf_check_list(summary_count, summaries));
    TRY_TABLE(form_groups(&g, key_count, keys));
    rf_array firsts = rf_take(g.order, rf_slice(g.offsets, ":-1"), 0);
    for (int i = 0; i < key_count; i++)
        TRY_TABLE(add(result, keys[i], rf_take(rf_table_get(table, keys[i]), firsts, 0),
                      rf_table_labels(table, keys[i])));
    for (int i = 0; i < summary_count; i++)
        TRY_TABLE(add(result, summaries[i].name, summarise(&g, &summaries[i]), NULL));
    return finished(result);
}
