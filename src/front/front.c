// Takes a scalar function from source to finished IR, once.
#include "front/front.h"

#include <stdlib.h>

#include "front/lower.h"
#include "front/parse.h"
#include "passes/passes.h"

enum { SHORT_KEY_BYTES = 512 };

typedef struct {
    rf_scalar_function function;
    rf_arena arena; // Holds this, and the function.
} entry;

static rf_arena cache_arena;
static rf_dict cache;

typedef struct request request;
struct request {
    rf_function *(*parse)(request *);
    rf_unit *unit;
    const char *source; // A shipped one.
    const char *text;   // The expression, or the shipped function's name.
    const char *names;
    int count;
    const rf_operand_type *types;

    const char *key;
    size_t key_size;
    rf_arena scratch, lasting;
    const entry *made;
};

static void compile(void *context) {
    request *r = context;
    entry *made = RF_NEW(&r->lasting, entry, 1);
    rf_lower_function(&r->scratch, r->parse(r), &made->function);
    made->function.func = rf_contract(&r->lasting, rf_simplify(&r->scratch, made->function.func));
    made->arena = r->lasting;
    rf_dict_set(&cache, &cache_arena, r->key, r->key_size, made);
    r->made = made;
}

static char *put(char *at, const void *data, size_t size) {
    return (char *)memcpy(at, data, size) + size;
}

static rf_status find_or_compile(request *r, const rf_scalar_function **out) {
    size_t text_size = strlen(r->text) + 1, names_size = strlen(r->names) + 1;
    // More source can change what a name means.
    const uintptr_t owner[] = {(uintptr_t)r->source, (uintptr_t)r->unit,
                               r->unit ? r->unit->bytes : 0};
    r->key_size = sizeof owner + text_size + names_size + (size_t)r->count;
    char short_key[SHORT_KEY_BYTES];
    char *key = r->key_size <= sizeof short_key ? short_key : malloc(r->key_size);
    if (!key) return rf_out_of_memory();
    char *end = put(put(put(key, owner, sizeof owner), r->text, text_size), r->names, names_size);
    for (int i = 0; i < r->count; i++) end[i] = (char)(r->types[i].type << 1 | r->types[i].weak);

    r->made = rf_dict_get(&cache, key, r->key_size);
    rf_status status = RF_OK;
    if (!r->made) {
        r->key = key;
        status = rf_attempt(compile, r);
        r->key = NULL;
        rf_arena_free(&r->scratch);
        if (status != RF_OK) rf_arena_free(&r->lasting);
    }
    if (key != short_key) free(key);
    if (status == RF_OK) *out = &r->made->function;
    return status;
}

static rf_function *parse_map(request *r) {
    rf_unit *unit = r->unit ? r->unit : RF_NEW(&r->scratch, rf_unit, 1);
    rf_unit_read(unit);
    return rf_parse_map(&r->scratch, &r->lasting, unit, r->text, r->names, r->count, r->types);
}

rf_status rf_front_map(rf_unit *unit, const char *expression, const char *names, int count,
                       const rf_operand_type *types, const rf_scalar_function **out) {
    if (count < 0 || count > RF_MAX_ARGUMENTS)
        return rf_fail(RF_ERR_ARGUMENT,
                       "%d operands are over the limit of %d; split the expression", count,
                       RF_MAX_ARGUMENTS);
    request r = {.parse = parse_map,
                 .unit = unit,
                 .text = expression,
                 .names = names,
                 .count = count,
                 .types = types};
    return find_or_compile(&r, out);
}

static rf_function *parse_shipped(request *r) {
    rf_function *function = rf_shipped_function(r->source, r->text, r->types[0].type);
    const rf_signature *signature = function ? function->type->signature : NULL;
    bool fits =
        function && function->type->base->dtype && signature->params.count <= RF_MAX_ARGUMENTS;
    for (int i = 0; fits && i < signature->params.count; i++)
        fits = signature->params.at[i]->type->dtype;
    if (!fits)
        rf_abandon(rf_fail(RF_ERR_COMPILE, "Rafter's kernels have no function of numbers named %s",
                           r->text));
    rf_parse_body(function);
    return function;
}

rf_status rf_front_shipped(const char *source, const char *name, rf_dtype elem,
                           const rf_scalar_function **out) {
    request r = {.parse = parse_shipped,
                 .source = source,
                 .text = name,
                 .names = "",
                 .count = 1,
                 .types = &(rf_operand_type){elem, false}};
    return find_or_compile(&r, out);
}
