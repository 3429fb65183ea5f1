// IR as text, for people.
#include <inttypes.h>
#include <stdio.h>

#include "ir/build.h"

static void print_value(rf_text *text, const rf_instr *value) {
    if (!rf_ir_is_const(value)) {
        rf_text_printf(text, "%%%d", value->id);
    } else if (rf_is_float(value->type)) {
        void *locale = rf_locale_enter();
        char digits[32];
        (void)snprintf(digits, sizeof digits, "%.*g", value->type == RF_F64 ? 17 : 9,
                       rf_scalar_to_double(value->type, value->bits));
        rf_locale_leave(locale);
        rf_text_puts(text, digits);
    } else if (rf_is_signed(value->type)) {
        rf_text_printf(text, "%" PRId64, rf_scalar_to_int(value->type, value->bits));
    } else {
        rf_text_printf(text, "%" PRIu64, value->bits);
    }
}

static void print_values(rf_text *text, int count, rf_instr *const *values, bool typed) {
    for (int i = 0; i < count; i++) {
        rf_text_puts(text, i ? ", " : "");
        print_value(text, values[i]);
        if (typed) rf_text_printf(text, ": %s", rf_dtype_name(values[i]->type));
        if (typed && values[i]->lanes > 1) rf_text_printf(text, "x%d", values[i]->lanes);
    }
}

static void print_region(rf_text *text, const rf_region *region, int depth);

static void print_instr(rf_text *text, const rf_instr *instr, int depth) {
    rf_text_printf(text, "%*s", 4 * depth, "");
    if (instr->type) print_values(text, 1, (rf_instr *[]){(rf_instr *)instr}, true);
    print_values(text, instr->result_count, instr->results, true);
    rf_text_printf(text, "%s%s", instr->type || instr->result_count ? " = " : "",
                   rf_ops[instr->op].name);
    if (instr->body[0]) rf_text_printf(text, " #%d", instr->id);
    if (instr->target) rf_text_printf(text, " #%d", instr->target->id);
    if (instr->object) rf_text_printf(text, " @%d", instr->object->id);
    if (instr->text) rf_text_printf(text, " \"%s\"", instr->text);
    if (instr->op == RF_OP_PICK)
        rf_text_printf(text, "[%d::%d]", rf_ir_pick_first(instr), rf_ir_pick_step(instr));
    else if (instr->bits)
        rf_text_printf(text, "[%" PRIu64 "]", instr->bits);
    rf_text_puts(text, instr->arg_count ? " " : "");
    print_values(text, instr->arg_count, instr->args, false);
    for (int i = 0; i < 2 && instr->body[i]; i++) {
        rf_text_puts(text, i ? " else" : "");
        print_region(text, instr->body[i], depth);
    }
    rf_text_puts(text, "\n");
}

static void print_region(rf_text *text, const rf_region *region, int depth) {
    if (region->params.count) {
        rf_text_puts(text, " (");
        print_values(text, region->params.count, region->params.at, true);
        rf_text_puts(text, ")");
    }
    rf_text_puts(text, " {\n");
    RF_EACH_INSTR (instr, region) print_instr(text, instr, depth + 1);
    rf_text_printf(text, "%*s}", 4 * depth, "");
}

void rf_ir_print(rf_text *text, const rf_func *func) {
    static const char *const spaces[] = {"global", "shared", "private", "constant"};
    for (int i = 0; i < func->objects.count; i++) {
        const rf_object *object = func->objects.at[i];
        rf_text_printf(text, "@%d: %s %s", i, spaces[object->space], rf_dtype_name(object->type));
        if (object->count) rf_text_printf(text, "[%" PRId64 "]", object->count);
        rf_text_printf(text, "%s%s\n", object->name ? " " : "", object->name ? object->name : "");
    }
    rf_text_puts(text, func->name);
    print_region(text, &func->body, 0);
    rf_text_puts(text, "\n");
}

const char *rf_ir_place_text(rf_arena *arena, const rf_func *func, const rf_instr *instr) {
    rf_place place = instr->place ? *instr->place : (rf_place){0};
    rf_text text = {.arena = arena};
    if (place.statement)
        rf_text_printf(&text, "`%s` (", place.statement);
    else
        rf_text_printf(&text, "%s %%%d (", rf_ops[instr->op].name, instr->id);
    if (place.file) rf_text_printf(&text, "%s:%d, ", place.file, place.line);
    rf_text_printf(&text, "in %s)", place.function ? place.function : func->name);
    return text.data;
}
