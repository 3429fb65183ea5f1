#include "front/unit.h"

#include <stdlib.h>

#include "front/parse.h"
#include "front/preprocess.h"

extern const char rf_source_front_types[];

enum { MAX_FIXED_BYTES = 4096 };

typedef struct piece piece;
struct piece {
    rf_origin origin;
    int order;
    piece *next;
};

struct rf_unit {
    rf_arena arena;
    rf_module *modules[RF_DTYPE_END];
    rf_unit *next;

    piece *pieces; // In rising order.
    size_t bytes;
    const char *failure;
    const char *shipped; // The source, if it ships with Rafter.
    uint64_t version;
    RF_LIST(rf_unit *) files; // The latest comes last.
    rf_unit *lender;
    const char *loan; // The name of the function that it borrows, or NULL.

    // Of an included file.
    rf_unit *includer;
    const char *path;
    rf_token *tokens;
    rf_dict states;
};

// These live as long as the process, since the places in IR point into them.
static rf_unit *units;
static rf_module *modules;

static void *lasting(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) rf_abandon(rf_out_of_memory());
    return memory;
}

static rf_unit *new_unit(void) {
    rf_unit *unit = lasting(sizeof *unit);
    unit->next = units;
    return units = unit;
}

static const char *copy_of(rf_arena *arena, const char *text) {
    return rf_clone_text(arena, text, strlen(text));
}

// Any function may call one that has changed, so all are read afresh.
static void note_change(rf_unit *unit) {
    unit->version++;
    memset(unit->modules, 0, sizeof unit->modules);
    for (int i = 0; i < unit->files.count; i++) note_change(unit->files.at[i]);
}

uint64_t rf_unit_version(const rf_unit *unit) { return unit ? unit->version : 0; }

// ---- Adding source

static void add_piece(rf_unit *unit, piece added) {
    piece **link = &unit->pieces;
    while (*link && (*link)->order <= added.order) link = &(*link)->next;
    added.next = *link;
    *link = rf_clone(&unit->arena, &added, 1, sizeof added);
}

typedef struct {
    rf_unit **unit;
    piece piece;
} addition;

static void add(void *context) {
    addition *job = context;
    if (!*job->unit) *job->unit = new_unit();
    rf_unit *unit = *job->unit;
    rf_origin *origin = &job->piece.origin;
    note_change(unit);
    unit->bytes += strlen(origin->text);
    if (unit->bytes > RF_MAX_SOURCE_BYTES) {
        rf_fail(RF_ERR_COMPILE,
                "%s:%d: the device code of this source file is over the limit of 4 MiB; split it "
                "among several, or pass large tables as arrays",
                origin->file, origin->line);
        unit->failure = copy_of(&unit->arena, rf_failure_text());
        rf_abandon(RF_ERR_COMPILE);
    }
    origin->text = copy_of(&unit->arena, origin->text);
    origin->file = copy_of(&unit->arena, origin->file);
    add_piece(unit, job->piece);
}

rf_status rf_unit_add(rf_unit **unit, const char *source, const char *file, int line, int order) {
    piece added = {{.text = source, .file = file, .line = line}, order, NULL};
    return rf_attempt(add, &(addition){unit, added});
}

typedef struct {
    rf_unit **unit;
    const char *path, *text;
    rf_arena kept, scratch;
} inclusion;

static bool reads_the_same(const rf_token *a, const rf_token *b) {
    for (; rf_tokens_match(a, b) && a->line == b->line; a++, b++)
        if (a->kind == RF_TOKEN_END) return true;
    return false;
}

static void include(void *context) {
    inclusion *job = context;
    if (!*job->unit) *job->unit = new_unit();
    rf_unit *unit = *job->unit;
    rf_token *tokens = rf_preprocess(&job->kept, &job->scratch, job->path, job->text);
    int i = 0, count = unit->files.count;
    while (i < count && strcmp(unit->files.at[i]->path, job->path) != 0) i++;
    rf_unit *file = i < count ? unit->files.at[i] : NULL;
    if (!file || !reads_the_same(file->tokens, tokens)) {
        const char *path = copy_of(&job->kept, job->path);
        file = new_unit();
        file->includer = unit, file->path = path, file->tokens = tokens, file->arena = job->kept;
        job->kept = (rf_arena){0};
    } else if (i == count - 1) {
        return;
    }
    if (i == count) RF_PUSH(&unit->arena, unit->files, file);
    for (; i + 1 < unit->files.count; i++) unit->files.at[i] = unit->files.at[i + 1];
    unit->files.at[i] = file;
    note_change(unit);
}

rf_status rf_unit_include(rf_unit **unit, const char *path, const char *text) {
    inclusion job = {.unit = unit, .path = path, .text = text};
    rf_status status = rf_attempt(include, &job);
    rf_arena_free(&job.kept);
    rf_arena_free(&job.scratch);
    return status;
}

void rf_unit_spoil(rf_unit *unit, const char *failure) {
    unit->failure = copy_of(&unit->arena, failure);
}

void rf_unit_borrow(rf_unit *unit, rf_unit *lender, const char *name) {
    unit->lender = lender;
    unit->loan = copy_of(&unit->arena, name);
}

// ---- Reading it

static void define_type(rf_module *module, const char *name, const rf_ctype *type) {
    rf_symbol *symbol = rf_clone(&module->arena, &(rf_symbol){.type = type}, 1, sizeof *symbol);
    rf_dict_set(&module->scope.symbols, &module->arena, name, strlen(name), symbol);
}

static rf_module *module_of(rf_unit *unit, rf_dtype elem);

static rf_unit *embedded_unit(const char *source) {
    rf_unit *unit = units;
    while (unit && unit->shipped != source) unit = unit->next;
    if (unit) return unit;
    unit = new_unit();
    add_piece(unit, (piece){.origin = {.text = source, .file = "Rafter's kernels", .line = 1}});
    unit->shipped = source;
    return unit;
}

static void declare_all(void *context) {
    rf_module *module = context;
    if (module->unit->shipped != rf_source_front_types)
        module->scope.outer = &module_of(embedded_unit(rf_source_front_types), RF_F64)->scope;
    define_type(module, "rf_elem", rf_ctype_of(module->elem));
    if (module->is_shipped)
        define_type(module, "rf_complex_elem", rf_complex_type(rf_ctype_of(module->elem)));
    for (const piece *p = module->unit->pieces; p; p = p->next)
        rf_parse_file(module, rf_tokenize(&module->arena, &p->origin));
    if (module->file) rf_parse_file(module, module->unit->tokens);
}

static rf_module *module_of(rf_unit *unit, rf_dtype elem) {
    if (unit->modules[elem]) return unit->modules[elem];
    rf_module *module = lasting(sizeof *module);
    *module = (rf_module){.unit = unit,
                          .elem = elem,
                          .is_shipped = unit->shipped != NULL,
                          .file = unit->tokens,
                          .failure = unit->failure,
                          .next = modules};
    modules = module;
    rf_status status = module->failure ? RF_OK : rf_attempt(declare_all, module);
    if (status == RF_ERR_COMPILE)
        module->failure = copy_of(&module->arena, rf_failure_text());
    else if (status != RF_OK)
        rf_abandon(status);
    return unit->modules[elem] = module;
}

rf_module *rf_unit_read(rf_unit *unit, rf_dtype elem) {
    static rf_unit empty;
    rf_module *module = module_of(unit ? unit : &empty, elem);
    if (module->failure) rf_abandon(rf_fail(RF_ERR_COMPILE, "%s", module->failure));
    return module;
}

static rf_function *defined_in(const rf_module *module, const char *name, size_t length) {
    const rf_symbol *symbol = rf_dict_get(&module->scope.symbols, name, length);
    return symbol && symbol->function && symbol->function->definition ? symbol->function : NULL;
}

void rf_require_readable(const rf_module *module, const char *name, size_t length) {
    const char *failure = rf_dict_get(&module->failures, name, length);
    if (failure) rf_abandon(rf_fail(RF_ERR_COMPILE, "%s", failure));
}

// Numbers convert in a call, but a pointer to another type would misread its memory.
static bool can_stand_for(const rf_function *function, const rf_function *declared) {
    const rf_signature *own = function->type->signature, *wanted = declared->type->signature;
    bool fits = own->params.count == wanted->params.count;
    for (int i = 0; fits && i < own->params.count; i++) {
        const rf_ctype *a = own->params.at[i]->type, *b = wanted->params.at[i]->type;
        fits = b->base ? a->base && a->base->dtype == b->base->dtype &&
                             a->base->is_const >= b->base->is_const
                       : a->dtype != 0;
    }
    return fits;
}

static rf_function *borrowed(const rf_module *module, const rf_unit *own, const char *name,
                             size_t length) {
    const rf_symbol *declared = rf_dict_get(&module->scope.symbols, name, length);
    if (!own->loan || !declared || !declared->function) return NULL;
    rf_function *function = rf_unit_function(own->lender, own->loan, module->elem);
    if (can_stand_for(function, declared->function)) return function;
    const rf_signature *wanted = declared->function->type->signature;
    rf_text params = {.arena = &function->module->arena};
    for (int i = 0; i < wanted->params.count; i++) {
        const rf_ctype *element = wanted->params.at[i]->type->base;
        rf_text_printf(&params, "%s%srf_elem %s%s", i ? ", " : "",
                       element && element->is_const ? "const " : "", wanted->params.at[i]->name,
                       element ? "[]" : "");
    }
    rf_error_at(function->definition, "'%s' must take (%s), where rf_elem is %s", function->name,
                params.data, rf_dtype_name(module->elem));
}

static rf_unit *includer_of(const rf_module *module) {
    return module->file ? module->unit->includer : module->unit;
}

bool rf_module_exports(const rf_module *module, const char *name, size_t length) {
    rf_unit *own = includer_of(module);
    for (int i = 0; i <= own->files.count; i++) {
        const rf_module *other =
            module_of(i == own->files.count ? own : own->files.at[i], module->elem);
        const rf_function *function = defined_in(other, name, length);
        if (function && !function->is_internal) return true;
    }
    return false;
}

rf_function *rf_module_link(const rf_module *module, const char *name, size_t length) {
    rf_unit *own = includer_of(module);
    for (int i = own->files.count; i >= 0; i--) {
        const rf_module *other =
            rf_unit_read(i == own->files.count ? own : own->files.at[i], module->elem);
        rf_function *function = defined_in(other, name, length);
        if (function && !(module->file && function->is_internal)) return function;
        // A definition that could not be read is not passed over in favour of an older one.
        if (!function) rf_require_readable(other, name, length);
    }
    return borrowed(module, own, name, length);
}

rf_function *rf_unit_function(rf_unit *unit, const char *name, rf_dtype elem) {
    rf_function *function = rf_module_link(rf_unit_read(unit, elem), name, strlen(name));
    if (function) return function;
    rf_abandon(rf_fail(RF_ERR_COMPILE,
                       "the device has no function named '%.80s'; define it inside RF_CODE, or in "
                       "a file given to RF_INCLUDE, in this source file",
                       name));
}

// ---- The variables of files

// Whether a mention of a variable only reads a number from it.
static bool only_reads(const rf_token *name, const rf_ctype *type) {
    const rf_token *before = name - 1, *after = name + 1;
    for (; type->kind == RF_C_ARRAY; type = type->base, after = rf_token_skip(after))
        if (!rf_token_is(after, "[")) return false;
    for (; rf_token_is(before, "(") && rf_token_is(after, ")"); after++) before--;
    return !rf_token_among(before, "& ++ -- __real__ __imag__") &&
           !rf_token_among(after, "= += -= *= /= %= <<= >>= &= ^= |= ++ --");
}

typedef RF_LIST(const rf_token *) mentions;

// The file is read once, since it may have any number of variables.
static const mentions *mentions_of(rf_module *file, const rf_token *name) {
    if (!file->mentions.count) {
        rf_dict all = {0};
        for (const rf_token *token = file->file + 1; token->kind != RF_TOKEN_END; token++) {
            if (token->kind != RF_TOKEN_WORD) continue;
            mentions *list = rf_dict_get(&all, token->text, (size_t)token->length);
            if (!list) list = RF_NEW(&file->arena, mentions, 1);
            if (!list->count)
                rf_dict_set(&all, &file->arena, token->text, (size_t)token->length, list);
            RF_PUSH(&file->arena, *list, token);
        }
        file->mentions = all;
    }
    return rf_dict_get(&file->mentions, name->text, (size_t)name->length);
}

// Bodies are not parsed until they are called, so this goes by spelling.
static bool is_never_changed(const rf_variable *variable) {
    if (!rf_innermost(variable->type)->dtype || rf_size_in_bytes(variable->type) > MAX_FIXED_BYTES)
        return false;
    const mentions *all = mentions_of(variable->file, variable->token);
    for (int i = 0; all && i < all->count; i++)
        if (all->at[i] != variable->token && !only_reads(all->at[i], variable->type)) return false;
    return true;
}

// Programs often leave const off their parameters and tables, which run faster as constants.
bool rf_is_state(const rf_variable *variable) {
    static bool answers[] = {false, true};
    rf_module *file = variable->file;
    if (!file || rf_innermost(variable->type)->is_const) return false;
    bool *is_fixed = rf_dict_get(&file->fixed, &variable, sizeof(const rf_variable *));
    if (!is_fixed) {
        is_fixed = &answers[is_never_changed(variable)];
        rf_dict_set(&file->fixed, &file->arena, &variable, sizeof(const rf_variable *), is_fixed);
    }
    return !*is_fixed;
}

rf_static *rf_state_of(const rf_variable *variable, const rf_binding *binding, rf_static fresh) {
    rf_unit *file = variable->file->unit;
    rf_text key = {.arena = &file->arena};
    rf_text_printf(&key, "%td %d %s", variable->token - file->tokens, binding->type, binding->name);
    rf_static *state = rf_dict_get(&file->states, key.data, key.length);
    if (state) return state;
    if (fresh.initial)
        fresh.initial = rf_clone(&file->arena, fresh.initial, (size_t)fresh.count,
                                 rf_dtype_size(binding->type));
    state = rf_clone(&file->arena, &fresh, 1, sizeof fresh);
    rf_dict_set(&file->states, &file->arena, key.data, key.length, state);
    return state;
}

rf_function *rf_shipped_function(const char *source, const char *name, rf_dtype elem) {
    return rf_module_link(rf_unit_read(embedded_unit(source), elem), name, strlen(name));
}
