// Tables: named arrays, in order, with the labels of those that stand for text.
#include "array/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/array.h"
#include "base/dict.h"

typedef struct {
    const char *name;
    rf_node *node;
    const rf_labels *labels; // NULL for numbers.
} column;

typedef struct {
    rf_arena arena;
    RF_LIST(column *) columns, numbers;
    rf_dict by_name;
    RF_LIST(const char *) keys;
    rf_dict metadata;
} contents;

static void release(void *object) {
    contents *table = object;
    for (int i = 0; i < table->columns.count; i++) rf_variable_release(table->columns.at[i]->node);
    rf_arena_free(&table->arena);
    free(table);
}

static const rf_handle_kind table_kind = {"a table", release};

static rf_status contents_of(rf_table table, contents **out) {
    rf_handle *handle;
    RF_TRY(rf_handle_find(table.id, &table_kind, &handle));
    *out = handle->object;
    return RF_OK;
}

rf_status rf_check_table(rf_table table) { return contents_of(table, &(contents *){NULL}); }

rf_table rf_table_new(void) {
    RF_ENTER();
    contents *table = calloc(1, sizeof *table);
    return (rf_table){table ? rf_handle_new(&table_kind, table)
                            : rf_handle_failed(rf_out_of_memory())};
}

const char *rf_table_name(rf_table table, int index) {
    RF_ENTER();
    contents *t;
    return contents_of(table, &t) == RF_OK && index >= 0 && index < t->numbers.count
               ? t->numbers.at[index]->name
               : NULL;
}

const char *rf_table_column_name(rf_table table, int index) {
    RF_ENTER();
    contents *t;
    return contents_of(table, &t) == RF_OK && index >= 0 && index < t->columns.count
               ? t->columns.at[index]->name
               : NULL;
}

static rf_status no_such_name(const contents *table, const char *name) {
    char names[512] = "";
    size_t length = 0;
    for (int i = 0; i < table->columns.count && length < sizeof names; i++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s\"%s\"", i ? ", " : "",
                                   table->columns.at[i]->name);
    return rf_fail(RF_ERR_ARGUMENT, "the table has no array named \"%s\"; it has %s%s", name,
                   length ? names : "none", length < sizeof names ? "" : "...");
}

static rf_status find_column(rf_table table, const char *name, const column **out) {
    contents *t;
    RF_TRY(contents_of(table, &t));
    RF_TRY(rf_check_text(name, "name"));
    *out = rf_dict_get(&t->by_name, name, strlen(name));
    return *out ? RF_OK : no_such_name(t, name);
}

rf_status rf_table_column(rf_table table, const char *name, rf_node **out) {
    const column *found;
    RF_TRY(find_column(table, name, &found));
    *out = found->node;
    return RF_OK;
}

rf_array rf_table_get(rf_table table, const char *name) {
    RF_ENTER();
    rf_node *node = NULL;
    RF_TRY_ARRAY(rf_table_column(table, name, &node));
    return rf_read_only_array_of(node);
}

// ---- Writing

typedef struct {
    contents *table;
    const char *name;
    rf_node *node;
    bool is_text;
    int label_count;
    const char *const *labels;
} setting;

static const rf_labels *copy_labels(const setting *s) {
    rf_arena *arena = &s->table->arena;
    rf_labels *copy = RF_NEW(arena, rf_labels, 1);
    *copy = (rf_labels){s->label_count, RF_NEW(arena, const char *, (size_t)s->label_count)};
    for (int i = 0; i < copy->count; i++)
        copy->at[i] = rf_clone_text(arena, s->labels[i], strlen(s->labels[i]));
    return copy;
}

static void list_numbers(contents *t) {
    t->numbers.count = 0;
    for (int i = 0; i < t->columns.count; i++)
        if (!t->columns.at[i]->labels) RF_PUSH(&t->arena, t->numbers, t->columns.at[i]);
}

static void replace_value(column *c, rf_node *value) {
    rf_node *old = c->node;
    c->node = rf_variable_hold(value);
    rf_variable_release(old);
}

static void set(void *context) {
    const setting *s = context;
    contents *t = s->table;
    size_t length = strlen(s->name);
    const rf_labels *labels = s->is_text ? copy_labels(s) : NULL;
    column *found = rf_dict_get(&t->by_name, s->name, length);
    if (found) {
        bool changes_kind = !found->labels != !labels;
        replace_value(found, s->node);
        found->labels = labels;
        if (changes_kind) list_numbers(t);
        return;
    }
    found = RF_NEW(&t->arena, column, 1);
    *found = (column){.name = rf_clone_text(&t->arena, s->name, length), .labels = labels};
    RF_PUSH(&t->arena, t->columns, found);
    found->node = rf_variable_hold(s->node);
    if (!labels) RF_PUSH(&t->arena, t->numbers, found);
    rf_dict_set(&t->by_name, &t->arena, s->name, length, found);
}

static rf_status conclude_write(rf_table table, rf_status status, rf_node *value) {
    rf_handle *handle = rf_handle_peek(table.id);
    if (handle && handle->kind == &table_kind) handle->status = status;
    if (status == RF_OK) rf_variable_written(value);
    return status;
}

rf_status rf_table_write(rf_table table, const char *name, rf_status status, rf_node *value) {
    const rf_handle *handle = rf_handle_peek(table.id);
    if (!handle || handle->kind != &table_kind) return status;
    const contents *t = handle->object;
    if (status == RF_OK) replace_value(rf_dict_get(&t->by_name, name, strlen(name)), value);
    return conclude_write(table, status, value);
}

static rf_status store(setting *s, rf_array x) {
    RF_TRY(rf_check_text(s->name, "name"));
    RF_TRY(rf_node_of(x, &s->node));
    return rf_attempt(set, s);
}

rf_status rf_table_set(rf_table table, const char *name, rf_array x) {
    RF_ENTER();
    setting s = {.name = name};
    RF_TRY(contents_of(table, &s.table));
    rf_status status = store(&s, x);
    return conclude_write(table, status, s.node);
}

// ---- Text

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static rf_status check_labels(int count, const char *const *labels) {
    RF_TRY(rf_check_list(count, labels));
    for (int i = 0; i < count; i++) RF_TRY(rf_check_text(labels[i], "label"));
    if (count < 2) return RF_OK;
    const char **sorted = malloc((size_t)count * sizeof *sorted);
    if (!sorted) return rf_out_of_memory();
    memcpy(sorted, labels, (size_t)count * sizeof *sorted);
    qsort(sorted, (size_t)count, sizeof *sorted, by_text);
    const char *repeated = NULL;
    for (int i = 1; i < count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0) repeated = sorted[i];
    free(sorted);
    return repeated ? rf_fail(RF_ERR_ARGUMENT, "the label \"%.60s\" is given twice", repeated)
                    : RF_OK;
}

static rf_status check_codes(rf_array codes) {
    rf_node *node;
    RF_TRY(rf_node_of(codes, &node));
    if (node->type != RF_I32)
        return rf_fail(RF_ERR_TYPE, "codes are int32, not %s; convert them with rf_cast",
                       rf_dtype_name(node->type));
    if (node->shape.rank != 1)
        return rf_fail(RF_ERR_SHAPE, "codes are a vector, not of shape %s",
                       rf_shape_text(&node->shape).text);
    return RF_OK;
}

rf_status rf_table_set_text(rf_table table, const char *name, rf_array codes, int count,
                            const char *const *labels) {
    RF_ENTER();
    setting s = {.name = name, .is_text = true, .label_count = count, .labels = labels};
    RF_TRY(contents_of(table, &s.table));
    rf_status status = check_codes(codes);
    if (status == RF_OK) status = check_labels(count, labels);
    if (status == RF_OK) status = store(&s, codes);
    return conclude_write(table, status, s.node);
}

static const column *peek_column(rf_table table, const char *name) {
    const rf_handle *handle = rf_handle_peek(table.id);
    if (!handle || handle->kind != &table_kind || !name) return NULL;
    return rf_dict_get(&((contents *)handle->object)->by_name, name, strlen(name));
}

bool rf_table_has(rf_table table, const char *name) { return peek_column(table, name); }

const rf_labels *rf_table_labels(rf_table table, const char *name) {
    const column *found = peek_column(table, name);
    return found ? found->labels : NULL;
}

int rf_table_label_count(rf_table table, const char *name) {
    RF_ENTER();
    const column *c;
    return find_column(table, name, &c) == RF_OK && c->labels ? c->labels->count : -1;
}

const char *rf_table_label(rf_table table, const char *name, int code) {
    RF_ENTER();
    return code < rf_table_label_count(table, name) && code >= 0
               ? rf_table_labels(table, name)->at[code]
               : NULL;
}

rf_array rf_table_equal(rf_table table, const char *name, const char *label) {
    RF_ENTER();
    const column *c;
    RF_TRY_ARRAY(find_column(table, name, &c));
    RF_TRY_ARRAY(rf_check_text(label, "label"));
    if (!c->labels)
        return rf_array_failed(rf_fail(
            RF_ERR_TYPE, "\"%s\" holds numbers, not text; compare them with rf_equal", name));
    int code = 0;
    while (code < c->labels->count && strcmp(c->labels->at[code], label) != 0) code++;
    if (code == c->labels->count)
        return rf_array_filled(c->node->device, RF_BOOL, c->node->shape, 0);
    RF_TEMPORARIES;
    return rf_array_result(rf_equal(rf_array_of(c->node), code));
}

// ---- Metadata

const char *rf_table_metadata_key(rf_table table, int index) {
    RF_ENTER();
    contents *t;
    return contents_of(table, &t) == RF_OK && index >= 0 && index < t->keys.count
               ? t->keys.at[index]
               : NULL;
}

const char *rf_table_metadata(rf_table table, const char *key) {
    RF_ENTER();
    contents *t;
    return contents_of(table, &t) == RF_OK && rf_check_text(key, "key") == RF_OK
               ? rf_dict_get(&t->metadata, key, strlen(key))
               : NULL;
}

typedef struct {
    contents *table;
    const char *key, *value;
} note;

static void set_note(void *context) {
    const note *n = context;
    contents *t = n->table;
    size_t length = strlen(n->key);
    bool is_new = !rf_dict_get(&t->metadata, n->key, length);
    rf_dict_set(&t->metadata, &t->arena, n->key, length,
                rf_clone_text(&t->arena, n->value, strlen(n->value)));
    if (is_new) RF_PUSH(&t->arena, t->keys, rf_clone_text(&t->arena, n->key, length));
}

rf_status rf_table_set_metadata(rf_table table, const char *key, const char *value) {
    RF_ENTER();
    note n = {.key = key, .value = value};
    RF_TRY(contents_of(table, &n.table));
    RF_TRY(rf_check_text(key, "key"));
    RF_TRY(rf_check_text(value, "value"));
    return rf_attempt(set_note, &n);
}
