// Decides what the host runs, and gathers the rest into sections.
//
// Serial code joins a section if it needs the device or uses a value of that section. Whatever else
// stands among it stays with the host, which so keeps track of counters and pointers.
#include "passes/outline/parts.h"
#include "passes/passes.h"

enum { LARGEST_PRIVATE = 1024 }; // Elements that one thread keeps to itself.

typedef struct {
    rf_arena *arena;
    rf_outline *outline;
    rf_section *open;
    const rf_section **user; // By object: the last section seen to use it.
} divider;

// ---- Preparing

static void note_thread_use(const rf_instr *instr, void *context) {
    const rf_instr **first = context;
    rf_op op = instr->op;
    bool uses = (op >= RF_OP_THREAD_ID && op <= RF_OP_WARP_SIZE) ||
                (op >= RF_OP_BARRIER && op <= RF_OP_MATCH) ||
                (instr->object && instr->object->space == RF_SPACE_SHARED);
    if (uses && !*first) *first = instr;
}

const rf_instr *rf_needs_grid(const rf_func *func) {
    const rf_instr *first = NULL;
    rf_ir_walk(&func->body, note_thread_use, &first);
    return first;
}

static void move_element(rf_builder *b, rf_object *to, rf_object *from) {
    rf_instr *zero = rf_ir_int(b, RF_I64, 0);
    rf_ir_store(b, to, zero, rf_ir_load(b, from, zero, 1, NULL), NULL);
}

// Globals held as values become local variables, loaded at the start and stored at the end.
static const rf_func *localise_values(rf_arena *arena, const rf_func *func,
                                      const rf_holding *held) {
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, func);
    int count = b.func->objects.count;
    rf_object **local = RF_NEW(arena, rf_object *, (size_t)count);
    for (int i = 0; i < func->objects.count; i++) {
        rf_object *global = c.objects[i];
        if (!global || held[global->id] != RF_HELD_AS_VALUE) continue;
        c.objects[i] = local[global->id] = rf_ir_object(&b, (rf_object){.space = RF_SPACE_PRIVATE,
                                                                        .type = global->type,
                                                                        .count = 1,
                                                                        .name = global->name});
        move_element(&b, c.objects[i], global);
    }
    c.returns_to = rf_ir_block(&b);
    rf_copy_region(&c, &func->body);
    rf_ir_close(&b);
    for (int i = 0; i < count; i++)
        if (local[i] && local[i]->written) move_element(&b, b.func->objects.at[i], local[i]);
    rf_ir_exit(&b, NULL, c.returns_to->result_count, c.returns_to->results);
    return rf_simplify(arena, rf_ir_finish(&b));
}

// ---- Dividing

static bool needs_host(const rf_instr *instr, const void *outline) {
    return rf_is_parallel(instr) ||
           (instr->object && ((const rf_outline *)outline)->held[instr->object->id]);
}

static bool needs_device(const rf_instr *instr, const void *context) {
    (void)context;
    return instr->object ? !instr->object->data : instr->op == RF_OP_PRINT;
}

static bool suits_device(const rf_instr *instr, const void *context) {
    return instr->object || rf_is_loop(instr) || needs_device(instr, context);
}

static bool fails(const rf_instr *instr, const void *context) {
    (void)context;
    return instr->op == RF_OP_FAIL;
}

static bool uses_open_section(const rf_instr *instr, const void *context) {
    const divider *d = context;
    for (int i = 0; d->open && i < instr->arg_count; i++)
        if (d->outline->section_of[instr->args[i]->id] == d->open) return true;
    return false;
}

static void claim(const rf_instr *instr, void *context) {
    const divider *d = context;
    rf_section **section_of = d->outline->section_of;
    section_of[instr->id] = d->open;
    for (int i = 0; i < instr->result_count; i++) section_of[instr->results[i]->id] = d->open;
    for (int i = 0; instr->body[0] && i < instr->body[0]->params.count; i++)
        section_of[instr->body[0]->params.at[i]->id] = d->open;
}

static void note_escape(const rf_instr *instr, void *context) {
    const divider *d = context;
    if (rf_is_jump_out_of(instr, d->open->members.at[0]))
        RF_PUSH(d->arena, d->open->escapes, instr);
}

static void join(divider *d, const rf_instr *instr) {
    if (!d->open) {
        d->open = RF_NEW(d->arena, rf_section, 1);
        d->open->is_optional = !rf_is_parallel(instr);
        RF_PUSH(d->arena, d->outline->sections, d->open);
    }
    RF_PUSH(d->arena, d->open->members, instr);
    d->open->is_optional &= !rf_holds_any(instr, needs_device, NULL);
    rf_walk_instr(instr, claim, d);
    rf_walk_instr(instr, note_escape, d);
}

static void divide(divider *d, const rf_region *region) {
    RF_EACH_INSTR (instr, region) {
        bool suits = rf_holds_any(instr, suits_device, NULL);
        bool steers = rf_can_escape(instr) || rf_holds_any(instr, fails, NULL);
        if (rf_is_parallel(instr)) {
            d->open = NULL;
            join(d, instr);
            d->open = NULL;
        } else if (rf_holds_any(instr, needs_host, d->outline) || (!suits && steers)) {
            d->open = NULL;
            for (int side = 0; side < 2 && instr->body[side]; side++) divide(d, instr->body[side]);
        } else if (suits || rf_holds_any(instr, uses_open_section, d)) {
            join(d, instr);
        }
    }
    d->open = NULL;
}

// ---- What crosses between the host and the sections

static bool repeats(const rf_section *section) {
    for (const rf_instr *around = section->members.at[0]->region->owner; around;
         around = around->region->owner)
        if (rf_is_loop(around)) return true;
    return false;
}

static void note_sharing(const rf_instr *instr, void *context) {
    const divider *d = context;
    const rf_object *object = instr->object;
    if (!object || object->space != RF_SPACE_PRIVATE || object->per_trip) return;
    const rf_section *section = d->outline->section_of[instr->id], *other = d->user[object->id];
    d->user[object->id] = section;
    d->outline->is_shared[object->id] |= (other && other != section) || repeats(section) ||
                                         rf_is_parallel(section->members.at[0]) ||
                                         object->count > LARGEST_PRIVATE;
}

static void note_crossings(const rf_instr *instr, void *context) {
    const divider *d = context;
    rf_section *user = d->outline->section_of[instr->id];
    bool escapes = user && rf_is_jump_out_of(instr, user->members.at[0]);
    for (int i = 0; i < instr->arg_count; i++) {
        const rf_instr *value = instr->args[i];
        rf_section *maker = d->outline->section_of[value->id];
        if (user && maker != user && !rf_ir_is_const(value))
            rf_list_add_once(d->arena, &user->inputs, value);
        if (maker && !maker->depth && (maker != user || escapes))
            rf_list_add_once(d->arena, &maker->outputs, value);
    }
}

rf_outline *rf_outline_of(rf_arena *arena, const rf_func *func, const rf_holding *held) {
    const rf_instr *threaded = rf_needs_grid(func);
    if (threaded)
        rf_stop_at(threaded->place, RF_ERR_COMPILE,
                   "threads, barriers, warps and RF_SHARED memory need a grid; "
                   "start this function with RF_LAUNCH");
    func = localise_values(arena, func, held);
    size_t objects = (size_t)func->objects.count;
    rf_holding *holdings = RF_NEW(arena, rf_holding, objects);
    rf_outline *outline = RF_NEW(arena, rf_outline, 1);
    *outline = (rf_outline){.func = func,
                            .held = holdings,
                            .is_shared = RF_NEW(arena, bool, objects),
                            .section_of = RF_NEW(arena, rf_section *, (size_t)func->value_count),
                            .slot_count = func->value_count};
    for (size_t i = 0; i < objects && func->objects.at[i]->space == RF_SPACE_GLOBAL; i++) {
        holdings[i] = held[i];
        outline->is_shared[i] = true;
    }

    divider d = {arena, outline, .user = RF_NEW(arena, const rf_section *, objects)};
    divide(&d, &func->body);
    rf_ir_walk(&func->body, note_sharing, &d);
    for (int i = 0; i < outline->sections.count; i++) {
        rf_section *section = outline->sections.at[i];
        rf_study_section(arena, outline, section);
        section->own_slot = outline->slot_count;
        outline->slot_count += 1 + section->members.at[0]->result_count + 2 * section->cells.count;
    }
    rf_ir_walk(&func->body, note_crossings, &d);
    return outline;
}
