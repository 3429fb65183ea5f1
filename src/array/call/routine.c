// What is worked out once for each program.
#include "array/call/frame.h"

static rf_arena arena;
static rf_dict routines; // By the program's address.

static void note_measure(const rf_instr *instr, void *context) {
    for (int i = 0; i < instr->arg_count; i++)
        if (instr->args[i]->op == RF_OP_PARAM && !instr->args[i]->region->owner)
            ((rf_routine *)context)->measures[instr->args[i]->bits] = true;
}

typedef struct {
    const rf_program_info *info;
    rf_dtype elem;
    rf_routine *routine;
} preparation;

static void prepare(void *context) {
    preparation *p = context;
    const rf_func *func = p->info->func;
    rf_routine *r = p->routine = RF_NEW(&arena, rf_routine, 1);
    *r = (rf_routine){.info = p->info,
                      .elem = p->elem,
                      .written = RF_NEW(&arena, bool, (size_t)func->objects.count),
                      .measures = RF_NEW(&arena, bool, (size_t)func->body.params.count),
                      .extents = rf_thread_new(&arena, rf_program_new(&arena, p->info->extents)),
                      .whole.func = func};
    for (int i = 0; i < func->objects.count; i++)
        if (func->objects.at[i]->space == RF_SPACE_GLOBAL)
            r->written[r->global_count++] = func->objects.at[i]->written;
    rf_ir_walk(&p->info->extents->body, note_measure, r);
    rf_dict_set(&routines, &arena, &p->info, sizeof(rf_program_info *), r);
}

rf_status rf_routine_of(rf_unit *unit, const char *name, rf_dtype elem, rf_routine **out) {
    preparation p = {.elem = elem};
    RF_TRY(rf_front_program(unit, name, elem, &p.info));
    p.routine = rf_dict_get(&routines, &p.info, sizeof(rf_program_info *));
    if (!p.routine) RF_TRY(rf_attempt(prepare, &p));
    *out = p.routine;
    return RF_OK;
}

static void outline(void *context) {
    rf_routine *r = context;
    rf_holding *held = RF_NEW(&r->arena, rf_holding, (size_t)r->global_count);
    for (int i = 0; i < r->global_count; i++) {
        const rf_binding *binding = &r->info->globals[i];
        if (binding->origin == RF_FROM_LENGTH) held[i] = RF_HELD_AS_LENGTH;
        if (binding->origin == RF_FROM_STATIC && binding->storage->count == 1 &&
            !rf_is_complex(binding->type))
            held[i] = RF_HELD_AS_VALUE;
    }
    r->outline = rf_outline_of(&r->arena, r->info->func, held);
}

rf_status rf_routine_outline(rf_routine *routine) {
    rf_status status = routine->outline ? RF_OK : rf_attempt(outline, routine);
    if (status != RF_OK) rf_arena_free(&routine->arena);
    return status;
}

typedef struct {
    rf_routine *routine;
    rf_section *section;
    uint64_t known;
    const rf_variant *variant;
} request;

static void build_variant(void *context) {
    request *r = context;
    r->variant = rf_variant_of(&r->routine->arena, r->routine->outline, r->section, r->known);
}

rf_status rf_routine_variant(rf_routine *routine, rf_section *section, uint64_t known,
                             const rf_variant **out) {
    request r = {routine, section, known, rf_dict_get(&section->variants, &known, sizeof known)};
    if (!r.variant) RF_TRY(rf_attempt(build_variant, &r));
    *out = r.variant;
    return RF_OK;
}
