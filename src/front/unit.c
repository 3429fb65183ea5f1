#include "front/unit.h"

#include <stdlib.h>

#include "front/parse.h"

struct rf_piece {
    rf_origin origin;
    int order;
    rf_piece *next;
};

// Units live as long as the process, since the places in IR point into them.
static rf_unit *units;

static rf_unit *new_unit(void) {
    rf_unit *unit = calloc(1, sizeof *unit);
    if (!unit) rf_abandon(rf_out_of_memory());
    unit->next = units;
    return units = unit;
}

static void add_piece(rf_unit *unit, rf_piece piece) {
    rf_piece **link = &unit->unread;
    while (*link && (*link)->order <= piece.order) link = &(*link)->next;
    piece.next = *link;
    *link = rf_clone(&unit->arena, &piece, 1, sizeof piece);
}

static void fail_with(rf_unit *unit) {
    unit->failure = rf_clone_text(&unit->arena, rf_failure_text(), strlen(rf_failure_text()));
}

typedef struct {
    rf_unit **unit;
    rf_piece piece;
} addition;

static void add(void *context) {
    addition *job = context;
    if (!*job->unit) *job->unit = new_unit();
    rf_unit *unit = *job->unit;
    rf_origin *origin = &job->piece.origin;
    size_t length = strlen(origin->text);
    unit->bytes += length;
    if (unit->bytes > RF_MAX_SOURCE_BYTES) {
        rf_fail(RF_ERR_COMPILE,
                "%s:%d: the device code of this source file is over the limit of 4 MiB; split it "
                "among several, or pass large tables as arrays",
                origin->file, origin->line);
        fail_with(unit);
        rf_abandon(RF_ERR_COMPILE);
    }
    origin->text = rf_clone_text(&unit->arena, origin->text, length);
    origin->file = rf_clone_text(&unit->arena, origin->file, strlen(origin->file));
    add_piece(unit, job->piece);
}

rf_status rf_unit_add(rf_unit **unit, const char *source, const char *file, int line, int order) {
    return rf_attempt(add, &(addition){unit, {{source, file, line}, order, NULL}});
}

static void read_piece(void *context) {
    rf_unit *unit = context;
    rf_parse_file(unit, rf_tokenize(&unit->arena, &unit->unread->origin));
    unit->unread = unit->unread->next;
}

void rf_unit_read(rf_unit *unit) {
    while (unit->unread && !unit->failure) {
        rf_status status = rf_attempt(read_piece, unit);
        if (status == RF_ERR_COMPILE)
            fail_with(unit);
        else if (status != RF_OK)
            rf_abandon(status);
    }
    if (unit->failure) rf_abandon(rf_fail(RF_ERR_COMPILE, "%s", unit->failure));
}

static void define_type(rf_unit *unit, const char *name, const rf_ctype *type) {
    rf_symbol *symbol = rf_clone(&unit->arena, &(rf_symbol){.type = type}, 1, sizeof *symbol);
    rf_dict_set(&unit->scope.symbols, &unit->arena, name, strlen(name), symbol);
}

static rf_unit *shipped_unit(const char *source, rf_dtype elem) {
    for (rf_unit *unit = units; unit; unit = unit->next)
        if (unit->shipped == source && unit->elem == elem) return unit;
    rf_unit *unit = new_unit();
    define_type(unit, "rf_elem", rf_ctype_of(elem));
    define_type(unit, "rf_complex_elem", rf_complex_type(rf_ctype_of(elem)));
    add_piece(unit, (rf_piece){.origin = {source, "Rafter's kernels", 1}});
    unit->shipped = source;
    unit->elem = elem;
    return unit;
}

rf_function *rf_shipped_function(const char *source, const char *name, rf_dtype elem) {
    rf_unit *unit = shipped_unit(source, elem);
    rf_unit_read(unit);
    const rf_symbol *symbol = rf_dict_get(&unit->scope.symbols, name, strlen(name));
    if (symbol && symbol->function && symbol->function->definition) return symbol->function;
    const char *failure = rf_dict_get(&unit->failures, name, strlen(name));
    if (failure) rf_abandon(rf_fail(RF_ERR_COMPILE, "%s", failure));
    return NULL;
}
