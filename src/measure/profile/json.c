// A profile as JSON, whose names are those of the structs' members, and as a Chrome trace.
#include "measure/profile/profile.h"

#ifdef RF_HAVE_CJSON

#include <cjson/cJSON.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/dict.h"
#include "base/file.h"
#include "measure/report/words.h"

// ---- The members

typedef enum { TEXT, FLAG, INT, LONG, REAL, LIST } member_type;

typedef struct member {
    const char *name; // NULL after the last.
    member_type type;
    size_t offset;

    // Of a LIST, which is a pointer and an int.
    const struct member *members;
    size_t count_offset, size;
} member;

// clang-format off
#define MEMBER(record, member) {                                                          \
    .name = #member, .offset = offsetof(record, member),                                  \
    .type = _Generic((record){0}.member, const char *: TEXT, bool: FLAG, int: INT,        \
                     int64_t: LONG, double: REAL)}
#define LIST_MEMBER(record, list, count, members) \
    {#list, LIST, offsetof(record, list), members, offsetof(record, count),                \
     sizeof *(record){0}.list}

#define M(name) MEMBER(rf_profile_finding, name)
static const member finding_members[] = {M(cause), M(text), M(advice), M(likely), {0}};
#undef M

#define M(name) MEMBER(rf_profile_row, name)
static const member row_members[] = {
    M(kind), M(name), M(device), M(file), M(function), M(line), M(calls), M(seconds), M(bytes),
    M(operations), M(float64_operations), M(special_operations), M(integer_operations),
    M(tensor_type), M(estimated), M(registers), M(local_bytes), M(shared_bytes), M(occupancy),
    M(occupancy_limit), M(intensity), M(bytes_per_second), M(operations_per_second),
    M(share_of_roof), M(bound), M(verdict),
    LIST_MEMBER(rf_profile_row, findings, finding_count, finding_members), {0}};
#undef M

#define M(name) MEMBER(rf_profile_span, name)
static const member span_members[] = {M(row), M(stream), M(start), M(seconds), {0}};
#undef M

#define M(name) MEMBER(rf_profile, name)
static const member profile_members[] = {
    M(seconds), M(profiler_seconds), M(kernel_seconds), M(transfer_seconds), M(compilation_seconds),
    M(setup_seconds), M(wait_seconds), M(host_seconds), M(speedup_limit), M(bound), M(verdict),
    LIST_MEMBER(rf_profile, rows, row_count, row_members), M(spans_dropped),
    LIST_MEMBER(rf_profile, spans, span_count, span_members), {0}};
#undef M
// clang-format on

// ---- Writing. cJSON gives NULL when memory runs out.

static cJSON *got(cJSON *item) {
    if (!item) rf_abandon(rf_out_of_memory());
    return item;
}

static cJSON *append_object(cJSON *array) {
    cJSON *object = got(cJSON_CreateObject());
    cJSON_AddItemToArray(array, object);
    return object;
}

static void add_members(cJSON *object, const member *members, const void *record) {
    for (const member *m = members; m->name; m++) {
        const void *at = (const char *)record + m->offset;
        switch (m->type) {
        case TEXT: got(cJSON_AddStringToObject(object, m->name, *(const char *const *)at)); break;
        case FLAG: got(cJSON_AddBoolToObject(object, m->name, *(const bool *)at)); break;
        case INT: got(cJSON_AddNumberToObject(object, m->name, *(const int *)at)); break;
        case LONG:
            got(cJSON_AddNumberToObject(object, m->name, (double)*(const int64_t *)at));
            break;
        case REAL: got(cJSON_AddNumberToObject(object, m->name, *(const double *)at)); break;
        case LIST: {
            cJSON *array = got(cJSON_AddArrayToObject(object, m->name));
            const int *count = (const void *)((const char *)record + m->count_offset);
            for (size_t i = 0; i < (size_t)*count; i++)
                add_members(append_object(array), m->members,
                            *(const char *const *)at + i * m->size);
        }
        }
    }
}

typedef struct {
    rf_profile *profile;
    rf_text *out;
    const char *path;
    cJSON *root;
    char *bytes; // From malloc.
} document;

static void run_on(void (*job)(void *), document d) {
    rf_status status = rf_attempt(job, &d);
    cJSON_Delete(d.root);
    free(d.bytes);
    rf_must(status);
}

static void print(document *d) {
    if (!(d->bytes = cJSON_PrintUnformatted(d->root))) rf_abandon(rf_out_of_memory());
    rf_text_puts(d->out, d->bytes);
    rf_text_puts(d->out, "\n");
}

static void write_json(void *context) {
    document *d = context;
    add_members(d->root = got(cJSON_CreateObject()), profile_members, d->profile);
    print(d);
}

void rf_profile_put_json(rf_text *out, const rf_profile *profile) {
    run_on(write_json, (document){.profile = (rf_profile *)profile, .out = out});
}

// ---- The trace, in which each stream is a thread

typedef struct {
    const char *name, *cat, *ph;
    int pid, tid;
    double ts, dur; // In microseconds.
} event;

#define M(name) MEMBER(event, name)
static const member event_members[] = {M(name), M(cat), M(ph), M(pid), M(tid), M(ts), M(dur), {0}};
#undef M

static void add_event(cJSON *events, event e, const char *argument, const char *value) {
    cJSON *object = append_object(events);
    add_members(object, event_members, &e);
    got(cJSON_AddStringToObject(got(cJSON_AddObjectToObject(object, "args")), argument, value));
}

static int thread_of(rf_arena *arena, rf_dict *threads, cJSON *events, const char *name) {
    int *number = rf_dict_get(threads, name, strlen(name));
    if (number) return *number;
    *(number = RF_NEW(arena, int, 1)) = (int)threads->count + 1;
    rf_dict_set(threads, arena, name, strlen(name), number);
    add_event(events, (event){"thread_name", "", "M", 1, *number, 0, 0}, "name", name);
    return *number;
}

static void write_trace(void *context) {
    document *d = context;
    rf_arena *arena = d->out->arena;
    const rf_profile *p = d->profile;
    cJSON *events = got(cJSON_AddArrayToObject(d->root = got(cJSON_CreateObject()), "traceEvents"));
    rf_dict threads = {0};
    for (const rf_profile_span *span = p->spans; span < p->spans + p->span_count; span++) {
        const rf_profile_row *row = &p->rows[span->row];
        const char *name =
            span->stream < 0 ? "host" : rf_words(arena, "%s, stream %d", row->device, span->stream);
        event e = {
            row->name,         row->kind,          "X", 1, thread_of(arena, &threads, events, name),
            1e6 * span->start, 1e6 * span->seconds};
        add_event(events, e, "source",
                  row->line ? rf_words(arena, "%s:%d", row->file, row->line) : row->function);
    }
    print(d);
}

void rf_profile_put_trace(rf_text *out, const rf_profile *profile) {
    run_on(write_trace, (document){.profile = (rf_profile *)profile, .out = out});
}

// ---- Reading

static void require(const document *d, bool holds, const char *name) {
    if (!holds)
        rf_abandon(rf_fail(RF_ERR_FILE, "%s is not a profile's JSON: \"%s\" is missing or wrong",
                           d->path, name));
}

static double number_within(const document *d, const member *m, const cJSON *item, double most) {
    require(d, cJSON_IsNumber(item) && fabs(item->valuedouble) <= most, m->name);
    return item->valuedouble;
}

static void read_members(const document *d, const cJSON *object, const member *members,
                         void *record) {
    rf_arena *arena = rf_arena_of(d->profile);
    for (const member *m = members; m->name; m++) {
        const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, m->name);
        void *at = (char *)record + m->offset;
        switch (m->type) {
        case TEXT:
            require(d, cJSON_IsString(item), m->name);
            *(const char **)at = rf_clone_text(arena, item->valuestring, strlen(item->valuestring));
            break;
        case FLAG: *(bool *)at = cJSON_IsTrue(item); break;
        case INT: *(int *)at = (int)number_within(d, m, item, INT32_MAX); break;
        case LONG: *(int64_t *)at = (int64_t)number_within(d, m, item, 0x1p62); break;
        case REAL: *(double *)at = number_within(d, m, item, 1e300); break;
        case LIST: {
            require(d, cJSON_IsArray(item), m->name);
            int count = *(int *)(void *)((char *)record + m->count_offset) =
                cJSON_GetArraySize(item);
            char *next = *(char **)at = rf_alloc(arena, (size_t)count, m->size);
            for (const cJSON *each = item->child; each; each = each->next, next += m->size)
                read_members(d, each, m->members, next);
        }
        }
    }
}

static void read_json(void *context) {
    document *d = context;
    rf_bytes file;
    rf_must(rf_file_read(d->path, &file));
    errno = 0; // cJSON does not tell a shortage from a damaged file.
    d->root = cJSON_Parse(d->bytes = file.data);
    if (!d->root && errno == ENOMEM) rf_abandon(rf_out_of_memory());
    read_members(d, d->root, profile_members, d->profile);
    const rf_profile *p = d->profile;
    for (int i = 0; i < p->span_count; i++)
        require(d, p->spans[i].row >= 0 && p->spans[i].row < p->row_count, "row");
}

void rf_profile_read_json(rf_profile *profile, const char *path) {
    run_on(read_json, (document){.profile = profile, .path = path});
}

#else

static _Noreturn void refuse(void) {
    rf_abandon(rf_fail(RF_ERR_UNSUPPORTED,
                       "Rafter was built without cJSON, which this needs; run `sudo apt-get "
                       "install libcjson-dev && make clean && make`"));
}

void rf_profile_put_json(rf_text *out, const rf_profile *profile) {
    (void)out, (void)profile, refuse();
}
void rf_profile_put_trace(rf_text *out, const rf_profile *profile) {
    (void)out, (void)profile, refuse();
}
void rf_profile_read_json(rf_profile *profile, const char *path) {
    (void)profile, (void)path, refuse();
}

#endif
