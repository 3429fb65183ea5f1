#include "ir/key.h"

#include <string.h>

#define PUT(key, ...) \
    rf_text_put(key, (const char *)(int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}))

static void put_wide(rf_text *key, uint64_t word) {
    PUT(key, (int32_t)word, (int32_t)(word >> 32));
}

static void put_text(rf_text *key, const char *text) {
    PUT(key, text ? (int32_t)strlen(text) : -1);
    if (text) rf_text_puts(key, text);
}

static void put_values(rf_text *key, int count, rf_instr *const *values) {
    PUT(key, count);
    for (int i = 0; i < count; i++) {
        const rf_instr *value = values[i];
        PUT(key, rf_ir_is_const(value) ? -1 : value->id, value->type | value->lanes << 8);
        if (rf_ir_is_const(value)) put_wide(key, value->bits);
    }
}

// A region ends with its one jump, so the order of the walk tells how they nest.
static void put_instr(const rf_instr *instr, void *key) {
    PUT(key, instr->id, instr->op | instr->type << 8 | instr->lanes << 16,
        instr->object ? instr->object->id : -1, instr->target ? instr->target->id : -1,
        instr->place ? instr->place->line : -1);
    put_wide(key, instr->bits);
    put_text(key, instr->text);
    if (instr->place) put_text(key, instr->place->file);
    put_values(key, instr->arg_count, instr->args);
    put_values(key, instr->result_count, instr->results);
    if (instr->body[0]) put_values(key, instr->body[0]->params.count, instr->body[0]->params.at);
}

static void put_object(rf_text *key, const rf_object *object) {
    PUT(key, object->space, object->type, object->written, object->per_trip, object->passing,
        object->whole_lines, object->tallies, object->data != NULL);
    put_wide(key, (uint64_t)object->count);
    if (object->data)
        rf_text_put(key, object->data, (size_t)object->count * rf_dtype_size(object->type));
}

void rf_ir_key(rf_text *key, const rf_func *func) {
    PUT(key, func->block_threads, func->block_shape[0], func->block_shape[1], func->block_shape[2],
        func->objects.count);
    for (int i = 0; i < func->objects.count; i++) put_object(key, func->objects.at[i]);
    put_values(key, func->body.params.count, func->body.params.at);
    rf_ir_walk(&func->body, put_instr, key);
}
