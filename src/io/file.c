// The public calls: between a path, its format, and arrays on a device.
#include <stdlib.h>

#include "array/array.h"
#include "base/text.h"
#include "io/format.h"
#include "io/gzip.h"

typedef struct {
    rf_file file;
    rf_bytes content; // What was read; not in the arena.
    rf_array array;
    rf_table table;
} transfer;

static void check(rf_status status) {
    if (status != RF_OK) rf_abandon(status);
}

static void require(const transfer *t, bool able, const char *what, const char *remedy) {
    if (!able)
        rf_reject(&t->file, RF_ERR_UNSUPPORTED, "%s %s files; %s", what, t->file.format->name,
                  remedy);
}

static rf_bytes read_content(transfer *t) {
    check((t->file.gzipped ? rf_gzip_read : rf_file_read)(t->file.path, &t->content));
    if (t->content.size == 0) rf_reject(&t->file, RF_ERR_FILE, "the file is empty");
    return t->content;
}

static void write_content(const transfer *t, rf_bytes bytes) {
    if (t->file.gzipped) bytes = rf_gzip(t->file.arena, bytes);
    check(rf_file_replace(t->file.path, bytes.data, bytes.size, (rf_file_options){0}));
}

static rf_array to_device(const rf_host_array *host) {
    if (!host->column_major) return rf_from(host->data, host->type, host->shape);
    rf_shape stored = host->shape, order = host->shape;
    for (int axis = 0; axis < order.rank; axis++) {
        order.dim[axis] = order.rank - 1 - axis;
        stored.dim[axis] = host->shape.dim[order.dim[axis]];
    }
    rf_array reversed = rf_from(host->data, host->type, stored);
    rf_array array = rf_permute(reversed, order);
    rf_free(reversed);
    return array;
}

static rf_host_array to_host(const transfer *t, rf_array array) {
    check(rf_status_of(array));
    rf_host_array host = {.type = rf_dtype_of(array), .shape = rf_shape_of(array)};
    if (t->file.format->encoded_type) host.type = t->file.format->encoded_type(host.type);
    host.data = rf_alloc(t->file.arena, rf_host_bytes(&host), 1);
    check(rf_read(array, host.data, host.type, rf_shape_size(&host.shape)));
    return host;
}

static void load_array(void *context) {
    transfer *t = context;
    rf_choose_format(&t->file);
    rf_host_array host = t->file.format->decode(&t->file, read_content(t));
    t->array = to_device(&host);
}

static void save_array(void *context) {
    transfer *t = context;
    rf_choose_format(&t->file);
    require(t, t->file.format->encode, "Rafter does not write", "save it as .npy");
    rf_host_array host = to_host(t, t->array);
    write_content(t, t->file.format->encode(&t->file, &host));
}

static void load_table(void *context) {
    transfer *t = context;
    rf_choose_format(&t->file);
    require(t, t->file.format->decode_table, "there are no named arrays in", "use rf_load");
    rf_host_table members = t->file.format->decode_table(&t->file, read_content(t));
    t->table = rf_table_new();
    for (int i = 0; i < members.count; i++) {
        RF_TEMPORARIES;
        rf_status status = rf_table_set(t->table, members.at[i].name, to_device(&members.at[i]));
        if (status == RF_OK) continue;
        rf_free(t->table);
        t->table.id = rf_handle_failed(status);
        return;
    }
}

static void save_table(void *context) {
    transfer *t = context;
    rf_choose_format(&t->file);
    require(t, t->file.format->encode_table, "there are no named arrays in",
            "use rf_save, or .csv");
    check(rf_status_of(t->table));
    rf_host_table members = {0};
    for (const char *name; (name = rf_table_name(t->table, members.count));) {
        rf_host_array member = to_host(t, rf_table_get(t->table, name));
        member.name = name;
        RF_PUSH(t->file.arena, members, member);
    }
    write_content(t, t->file.format->encode_table(&t->file, &members));
}

static rf_status run(void (*job)(void *), const char *path, transfer *t) {
    if (!path) return rf_fail(RF_ERR_ARGUMENT, "the path is NULL");
    rf_arena arena = {0};
    t->file = (rf_file){.arena = &arena, .path = path};
    void *locale = rf_locale_enter();
    rf_status status = rf_attempt(job, t);
    rf_locale_leave(locale);
    free(t->content.data);
    rf_arena_free(&arena);
    t->file.arena = NULL;
    return status;
}

rf_array rf_load(const char *path) {
    RF_ENTER();
    transfer t = {0};
    rf_status status = run(load_array, path, &t);
    return status == RF_OK ? t.array : rf_array_failed(status);
}

rf_status rf_save(const char *path, rf_array x) {
    RF_ENTER();
    return run(save_array, path, &(transfer){.array = x});
}

rf_table rf_table_load(const char *path) {
    RF_ENTER();
    transfer t = {0};
    rf_status status = run(load_table, path, &t);
    return status == RF_OK ? t.table : (rf_table){rf_handle_failed(status)};
}

rf_status rf_table_save(const char *path, rf_table table) {
    RF_ENTER();
    RF_TEMPORARIES;
    return run(save_table, path, &(transfer){.table = table});
}
