// Tables: named arrays, in order.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/array.h"
#include "base/dict.h"

typedef struct {
    const char *name;
    rf_node *node;
} column;

typedef struct {
    rf_arena arena;
    RF_LIST(column *) columns;
    rf_dict by_name;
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

rf_status rf_table_column(rf_table table, const char *name, rf_node **out) {
    contents *t;
    RF_TRY(contents_of(table, &t));
    RF_TRY(rf_check_text(name, "name"));
    const column *found = rf_dict_get(&t->by_name, name, strlen(name));
    if (!found) return no_such_name(t, name);
    *out = found->node;
    return RF_OK;
}

rf_array rf_table_get(rf_table table, const char *name) {
    RF_ENTER();
    rf_node *node = NULL;
    RF_TRY_ARRAY(rf_table_column(table, name, &node));
    return rf_read_only_array_of(node);
}

typedef struct {
    contents *table;
    const char *name;
    rf_node *node;
} setting;

static void set(void *context) {
    const setting *s = context;
    contents *t = s->table;
    size_t length = strlen(s->name);
    column *found = rf_dict_get(&t->by_name, s->name, length);
    if (!found) {
        found = RF_NEW(&t->arena, column, 1);
        found->name = rf_clone_text(&t->arena, s->name, length);
        RF_PUSH(&t->arena, t->columns, found);
        found->node = rf_variable_hold(s->node);
        rf_dict_set(&t->by_name, &t->arena, s->name, length, found);
    }
    rf_node *old = found->node;
    found->node = rf_variable_hold(s->node);
    rf_variable_release(old);
}

rf_status rf_table_write(rf_table table, const char *name, rf_status status, rf_node *value) {
    rf_handle *handle = rf_handle_peek(table.id);
    if (!handle || handle->kind != &table_kind) return status;
    if (status == RF_OK) status = rf_attempt(set, &(setting){handle->object, name, value});
    handle->status = status;
    if (status == RF_OK) rf_variable_written(value);
    return status;
}

rf_status rf_table_set(rf_table table, const char *name, rf_array x) {
    RF_ENTER();
    contents *t;
    rf_node *node = NULL;
    RF_TRY(contents_of(table, &t));
    rf_status status = rf_check_text(name, "name");
    if (status == RF_OK) status = rf_node_of(x, &node);
    return rf_table_write(table, name, status, node);
}
