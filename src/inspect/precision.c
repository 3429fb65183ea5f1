// Finds where a kernel on floats slips into double, as `0.5 * x` and `sin(x)` make it do in C.
#include "base/dict.h"
#include "inspect/inspection.h"

// Arrays decide, since a double among the scalars may be the very slip.
static bool is_meant_for_floats(const rf_program_info *program) {
    bool narrow = false;
    const rf_func *func = program->func;
    for (int i = 0; i < func->objects.count; i++) {
        const rf_object *object = func->objects.at[i];
        if (object->space != RF_SPACE_GLOBAL) continue;
        if (object->type == RF_F64) return false;
        narrow |= rf_is_float(object->type);
    }
    if (narrow) return true;
    for (int i = 0; i < func->body.params.count; i++) {
        if (func->body.params.at[i]->type == RF_F64) return false;
        narrow |= rf_is_float(func->body.params.at[i]->type);
    }
    return narrow && rf_part_type(program->result) != RF_F64;
}

typedef struct {
    rf_arena *arena;
    const rf_func *func;
    rf_dict warned;
} search;

static void examine(const rf_instr *instr, void *context) {
    search *s = context;
    bool computes = rf_ops[instr->op].arity && instr->op != RF_OP_SELECT;
    if (!computes || instr->args[0]->type != RF_F64 || !instr->place) return;
    if (rf_dict_get(&s->warned, &instr->place, sizeof(void *))) return;
    rf_dict_set(&s->warned, s->arena, &instr->place, sizeof(void *), s);
    rf_warn("this float kernel computes in double at %s; on a GPU that is 2 to 64 times "
            "slower, so write 0.5f for 0.5, and sinf for sin",
            rf_ir_place_text(s->arena, s->func, instr));
}

void rf_warn_of_doubles(rf_arena *arena, const rf_program_info *program, int count,
                        const rf_exhibit *exhibits) {
    if (!is_meant_for_floats(program)) return;
    search s = {.arena = arena, .func = program->func};
    for (int i = 0; i < count; i++) rf_ir_walk(&exhibits[i].kernel.func->body, examine, &s);
}
