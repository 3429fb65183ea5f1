// Small questions about instructions.
#include <stdarg.h>
#include <stdio.h>

#include "passes/outline/parts.h"

enum { DEEPEST_COMPARISON = 16 };

void rf_list_add_once(rf_arena *arena, rf_instr_list *list, const rf_instr *instr) {
    for (int i = 0; i < list->count; i++)
        if (list->at[i] == instr) return;
    RF_PUSH(arena, *list, instr);
}

const rf_instr *rf_unwiden(const rf_instr *value) {
    for (; value->op == RF_OP_CAST; value = value->args[0]) {
        rf_dtype from = value->args[0]->type, to = value->type;
        bool widens = rf_is_integer(from) && rf_is_integer(to) &&
                      rf_dtype_size(to) > rf_dtype_size(from) &&
                      (rf_is_signed(to) || rf_is_unsigned(from));
        if (!widens && !(rf_is_float(from) && rf_is_float(to))) break;
    }
    return value;
}

// Whether something between two loads, in the text, writes what they read.
static bool writes_between(const rf_instr *instr, const void *context) {
    const rf_instr *const *loads = context;
    return instr->object == loads[0]->object && instr->op != RF_OP_LOAD &&
           (instr->id > loads[0]->id) != (instr->id > loads[1]->id);
}

static bool read_the_same(const rf_instr *a, const rf_instr *b) {
    if (a->object != b->object) return false;
    const rf_region *top = a->region;
    while (top->owner) top = top->owner->region;
    if (a->object->written)
        RF_EACH_INSTR (instr, top)
            if (rf_holds_any(instr, writes_between, (const rf_instr *[]){a, b})) return false;
    return true;
}

static bool same_within(const rf_instr *a, const rf_instr *b, int depth) {
    if (a == b) return true;
    if (!depth || a->op != b->op || a->type != b->type || a->bits != b->bits || !a->arg_count)
        return false;
    if (a->op == RF_OP_LOAD ? !read_the_same(a, b) : rf_ops[a->op].effect != RF_PURE) return false;
    for (int i = 0; i < a->arg_count; i++)
        if (!same_within(a->args[i], b->args[i], depth - 1)) return false;
    return true;
}

bool rf_same_value(const rf_instr *a, const rf_instr *b) {
    return same_within(a, b, DEEPEST_COMPARISON);
}

void rf_stop_at(const rf_place *place, rf_status status, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    rf_abandon(place ? rf_fail(status, "%s:%d, in %s, at `%s`: %s", place->file, place->line,
                               place->function, place->statement, text)
                     : rf_fail(status, "%s", text));
}
