// Builds a section's kernels.
//
// First comes its trip: a function of the inputs and then the accumulators (the carried values and
// the cells), which gives each accumulator's new value, and then whether each cell was reached.
// With the accumulators started from identities, that is the kernel.
#include "passes/outline/parts.h"
#include "passes/passes.h"

typedef struct {
    rf_arena *arena;
    const rf_outline *outline;
    rf_section *section;
    int carried_count, accumulator_count;
    RF_LIST(rf_operand) globals; // Of the trip.

    // While building the trip.
    rf_instr **accumulators;
    rf_object **cells, **reached; // By cell.
    rf_object **outputs;          // By output, and then the escape.

    rf_accumulation *how; // By accumulator.
} maker;

static rf_instr *first_index(rf_builder *b) { return rf_ir_int(b, RF_I64, 0); }

static void set(rf_builder *b, rf_object *object, rf_instr *value) {
    rf_ir_store(b, object, first_index(b), value, NULL);
}

static rf_instr *get(rf_builder *b, rf_object *object) {
    return rf_ir_load(b, object, first_index(b), 1, NULL);
}

static rf_object *new_variable(rf_builder *b, rf_instr *value) {
    rf_object *object =
        rf_ir_object(b, (rf_object){.space = RF_SPACE_PRIVATE, .type = value->type, .count = 1});
    set(b, object, value);
    return object;
}

static rf_object *new_global(rf_builder *b, rf_dtype type, const char *name) {
    return rf_ir_object(b, (rf_object){.space = RF_SPACE_GLOBAL, .type = type, .name = name});
}

static int position_in(rf_instr_list list, const rf_instr *instr) {
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == instr) return i;
    return -1;
}

// ---- The trip

static rf_instr *trip_count(rf_copier *c, const rf_instr *loop) {
    rf_builder *b = c->b;
    rf_instr *bound[RF_FOR_BOUNDS];
    for (int i = 0; i < RF_FOR_BOUNDS; i++)
        bound[i] = rf_ir_cast(b, rf_copied(c, loop->args[i]), RF_I64);
    rf_instr *one = rf_ir_int(b, RF_I64, 1);
    rf_instr *last = rf_ir_op(b, SUB, rf_ir_op(b, SUB, bound[1], bound[0]), one);
    return rf_ir_op(b, ADD, rf_ir_op(b, DIV, last, bound[2]), one);
}

static rf_instr *counter_of(rf_copier *c, int level) {
    const rf_section *section = ((const maker *)c->context)->section;
    const rf_instr *loop = section->loops[level];
    rf_builder *b = c->b;
    int axis = section->depth - 1 - level;
    rf_instr *trip = rf_ir_position(b, RF_OP_GLOBAL_ID, axis < 2 ? axis : 2);
    for (int inner = section->depth - 3; inner > level; inner--)
        trip = rf_ir_op(b, DIV, trip, trip_count(c, section->loops[inner]));
    if (axis >= 2 && level > 0) trip = rf_ir_op(b, REM, trip, trip_count(c, loop));
    trip = rf_ir_cast(b, trip, loop->args[0]->type);
    return rf_ir_op(b, ADD, rf_copied(c, loop->args[0]),
                    rf_ir_op(b, MUL, trip, rf_copied(c, loop->args[2])));
}

static void copy_one_trip(rf_copier *c, int level) {
    const maker *m = c->context;
    const rf_instr *loop = m->section->loops[level];
    rf_carried carried = rf_carried_by(loop);
    c->values[loop->body[0]->params.at[0]->id] = counter_of(c, level);
    for (int i = 0; i < carried.count; i++)
        c->values[carried.params[i]->id] =
            level ? rf_copied(c, carried.initial[i]) : m->accumulators[i];
    rf_instr *block = c->values[loop->id] = rf_ir_block(c->b);
    rf_copy_region(c, loop->body[0]);
    rf_ir_close(c->b);
    rf_copy_bind(c, loop->result_count, loop->results, block->results);
}

static void give_output(rf_copier *c, const rf_instr *value) {
    const maker *m = c->context;
    int output = position_in(m->section->outputs, value);
    if (output >= 0) set(c->b, m->outputs[output], rf_copied(c, value));
}

static void escape(rf_copier *c, const rf_instr *jump) {
    const maker *m = c->context;
    for (int i = 0; i < jump->arg_count; i++) give_output(c, jump->args[i]);
    set(c->b, m->outputs[m->section->outputs.count],
        rf_ir_int(c->b, RF_I32, position_in(m->section->escapes, jump) + 1));
    rf_ir_exit(c->b, NULL, 0, NULL);
}

static void access_cell(rf_copier *c, const rf_instr *access, int cell) {
    const maker *m = c->context;
    set(c->b, m->reached[cell], rf_ir_int(c->b, RF_BOOL, true));
    if (access->op == RF_OP_LOAD)
        c->values[access->id] = get(c->b, m->cells[cell]);
    else
        set(c->b, m->cells[cell], rf_copied(c, access->args[1]));
}

static bool rewrite_for_trip(rf_copier *c, const rf_instr *instr) {
    const maker *m = c->context;
    const rf_section *section = m->section;
    if (m->outline->section_of[instr->id] != section) return true;
    for (int level = 0; level < section->depth; level++) {
        const rf_instr *loop = section->loops[level];
        if (instr == loop) copy_one_trip(c, level);
        if (instr->target == loop)
            rf_ir_exit(c->b, c->values[loop->id], instr->arg_count, rf_copied_args(c, instr));
        if (instr == loop || instr->target == loop) return true;
    }
    const rf_cell *cell = rf_cell_of(section, instr);
    bool escapes = rf_is_jump_out_of(instr, section->members.at[0]);
    if (cell) access_cell(c, instr, (int)(cell - section->cells.at));
    if (escapes) escape(c, instr);
    return cell || escapes;
}

static void declare_globals(maker *m, rf_copier *c) {
    const rf_section *section = m->section;
    for (int i = 0; i < c->source->objects.count; i++) {
        const rf_object *object = c->source->objects.at[i];
        if (!m->outline->is_shared[i]) continue;
        c->objects[i] = new_global(c->b, object->type, object->name);
        RF_PUSH(m->arena, m->globals, (rf_operand){.object = object});
    }
    int count = section->outputs.count;
    m->outputs = RF_NEW(m->arena, rf_object *, (size_t)count + 1);
    for (int i = 0; i < count + (section->escapes.count > 0); i++) {
        const rf_instr *value = i < count ? section->outputs.at[i] : NULL;
        m->outputs[i] = new_global(c->b, value ? value->type : RF_I32, "result");
        RF_PUSH(m->arena, m->globals, (rf_operand){.slot = value ? value->id : section->own_slot});
        if (section->escapes.count)
            set(c->b, m->outputs[i], rf_ir_const(c->b, m->outputs[i]->type, 0));
    }
}

static void declare_params(maker *m, rf_copier *c, uint64_t known) {
    const rf_section *section = m->section;
    rf_builder *b = c->b;
    for (int i = 0; i < section->inputs.count; i++)
        c->values[section->inputs.at[i]->id] = rf_ir_param(b, section->inputs.at[i]->type);
    for (int i = 0; i < section->choices.count; i++, known >>= 2)
        if (known & RF_CHOICE_KNOWN)
            c->values[section->choices.at[i]->id] = rf_ir_const(b, RF_BOOL, known & 1);
    m->accumulators = RF_NEW(m->arena, rf_instr *, (size_t)m->accumulator_count);
    m->cells = RF_NEW(m->arena, rf_object *, (size_t)section->cells.count);
    m->reached = RF_NEW(m->arena, rf_object *, (size_t)section->cells.count);
    for (int i = 0; i < m->carried_count; i++)
        m->accumulators[i] = rf_ir_param(b, section->loops[0]->results[i]->type);
    for (int i = 0; i < section->cells.count; i++) {
        m->cells[i] = new_variable(b, rf_ir_param(b, section->cells.at[i].object->type));
        m->reached[i] = new_variable(b, rf_ir_int(b, RF_BOOL, false));
    }
}

static const rf_func *build_trip(maker *m, uint64_t known) {
    const rf_section *section = m->section;
    const rf_instr *first = section->members.at[0];
    rf_builder b = rf_ir_begin(m->arena, m->outline->func->name);
    rf_copier c = rf_copier_new(&b, m->outline->func);
    c.rewrite = rewrite_for_trip;
    c.context = m;
    b.place = first->place;
    declare_globals(m, &c);
    declare_params(m, &c, known);
    for (int i = 0; i < section->members.count; i++) rf_copy_or_rewrite(&c, section->members.at[i]);
    for (int i = 0; i < section->outputs.count; i++)
        if (section->outputs.at[i]->region == first->region)
            give_output(&c, section->outputs.at[i]);

    RF_LIST(rf_instr *) results = {0};
    for (int i = 0; i < m->carried_count; i++)
        RF_PUSH(m->arena, results, rf_copied(&c, first->results[i]));
    for (int i = 0; i < section->cells.count; i++) RF_PUSH(m->arena, results, get(&b, m->cells[i]));
    for (int i = 0; i < section->cells.count; i++)
        RF_PUSH(m->arena, results, get(&b, m->reached[i]));
    rf_ir_exit(&b, NULL, results.count, results.at);
    return rf_simplify(m->arena, rf_ir_finish(&b));
}

// ---- The kernels

static void recognise(maker *m, const rf_func *trip, int which) {
    rf_section *section = m->section;
    const rf_place *place;
    if (rf_recognise_reduction(m->arena, trip, section->inputs.count + which, which, &m->how[which],
                               &place))
        return;
    bool is_cell = which >= m->carried_count;
    const char *name = is_cell ? section->cells.at[which - m->carried_count].object->name
                               : rf_carried_by(section->loops[0]).params[which]->text;
    if (!is_cell) section->unreduced = name;
    rf_stop_at(place ? place : section->loops[0]->place, RF_ERR_COMPILE,
               "the trips of a parallel loop share %s`%s`, so they may only reduce into it, by "
               "one of +=, *=, min, max or a bitwise or logical operator, and not read it; %s",
               is_cell ? "one element of " : "", name ? name : "a variable",
               is_cell ? "give each trip its own element, or use rf_atomic_add and its like"
                       : "declare it inside the loop, or give each trip an element of an array");
}

static bool is_reduced(const maker *m, int accumulator) {
    return m->how[accumulator].kind != RF_UNTOUCHED;
}

// Whether only the threads can tell that a cell was reached.
static bool needs_flag(const maker *m, const rf_func *trip, int cell) {
    return is_reduced(m, m->carried_count + cell) &&
           !rf_ir_is_const(trip->body.last->args[m->accumulator_count + cell]);
}

static int total_slot(const maker *m, int result) { return m->section->own_slot + result; }

static bool rewrite_truth(rf_copier *c, const rf_instr *instr) {
    const maker *m = c->context;
    for (const rf_accumulation *a = m->how; a < m->how + m->accumulator_count; a++) {
        for (int i = 0; i < a->truths.count; i++) {
            if (a->truths.at[i] != instr) continue;
            const rf_instr *running = instr->args[rf_ir_is_const(instr->args[0])];
            c->values[instr->id] = rf_truth_so_far(c->b, a, rf_copied(c, running));
            return true;
        }
    }
    return false;
}

static const rf_func *share_out(maker *m, const rf_func *trip, rf_task *task) {
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, m->arena, trip);
    c.rewrite = rewrite_truth, c.context = m;
    for (int i = 0; i < m->accumulator_count; i++)
        c.values[trip->body.params.at[m->section->inputs.count + i]->id] =
            rf_ir_const(&b, m->how[i].type, rf_accumulation_start(&m->how[i]));
    c.returns_to = rf_ir_block(&b);
    rf_copy_region(&c, &trip->body);
    rf_ir_close(&b);

    rf_instr **shares = RF_NEW(m->arena, rf_instr *, (size_t)trip->result_count);
    rf_op *combine = RF_NEW(m->arena, rf_op, (size_t)trip->result_count);
    for (int i = 0; i < trip->result_count; i++) {
        bool is_flag = i >= m->accumulator_count;
        if (is_flag ? !needs_flag(m, trip, i - m->accumulator_count) : !is_reduced(m, i)) continue;
        rf_instr *made = c.returns_to->results[i];
        shares[task->totals.count] = is_flag ? made : rf_share_of(&b, &m->how[i], made);
        combine[task->totals.count] = is_flag ? RF_OP_OR : m->how[i].op;
        RF_PUSH(m->arena, task->totals, total_slot(m, i));
    }
    rf_ir_exit(&b, NULL, task->totals.count, shares);
    task->kernel = (rf_grid_kernel){.combine = combine, .is_loop = m->section->depth > 0};
    return rf_simplify(m->arena, rf_ir_finish(&b));
}

typedef struct {
    rf_copier *copier;
    const rf_section *section;
    rf_task *task;
} narrower;

static void declare_used_params(const rf_instr *instr, void *context) {
    const narrower *n = context;
    rf_copier *c = n->copier;
    for (int i = 0; i < instr->arg_count; i++) {
        const rf_instr *value = instr->args[i];
        if (value->op != RF_OP_PARAM || value->region->owner || c->values[value->id]) continue;
        c->values[value->id] = rf_ir_param(c->b, value->type);
        RF_PUSH(c->b->arena, n->task->operands,
                (rf_operand){.slot = n->section->inputs.at[value->bits]->id});
    }
}

static void declare_used_global(const rf_instr *instr, void *copier) {
    if (instr->object && instr->object->space == RF_SPACE_GLOBAL)
        rf_copied_object(copier, instr->object);
}

// Keeps the globals and params that are used, in the order of their use, so that variants which
// differ only in swapped arrays are one kernel to a compiler.
static void narrow(const maker *m, const rf_func *func, rf_task *task) {
    rf_builder b = rf_ir_begin(m->arena, func->name);
    rf_copier c = rf_copier_new(&b, func);
    rf_ir_walk(&func->body, declare_used_global, &c);
    task->global_count = b.func->objects.count;
    for (int i = 0; i < task->global_count; i++) RF_PUSH(m->arena, task->operands, (rf_operand){0});
    for (int i = 0; i < m->globals.count; i++)
        if (c.objects[i]) task->operands.at[c.objects[i]->id] = m->globals.at[i];
    rf_ir_walk(&func->body, declare_used_params, &(narrower){&c, m->section, task});
    rf_copy_region(&c, &func->body);
    task->kernel.func = rf_ir_finish(&b);
}

static rf_dtype total_type(const rf_task *main, int slot) {
    int i = 0;
    while (main->totals.at[i] != slot) i++;
    return main->kernel.func->result_types[i];
}

static rf_merger build_merger(const maker *m, const rf_task *main, int which) {
    const rf_accumulation *how = &m->how[which];
    if (!is_reduced(m, which)) return (rf_merger){0};
    int slot = total_slot(m, which);
    rf_builder b = rf_ir_begin(m->arena, "merge");
    rf_instr *initial = rf_ir_param(&b, how->type),
             *total = rf_ir_param(&b, total_type(main, slot));
    rf_ir_exit(&b, NULL, 1, (rf_instr *[]){rf_merge_total(&b, how, initial, total)});
    return (rf_merger){rf_ir_finish(&b), slot,
                       how->kind == RF_BY_OPERATION && total->type == how->type,
                       rf_accumulation_start(how)};
}

static rf_instr *param_for(rf_builder *b, rf_task *task, int slot, rf_dtype type) {
    RF_PUSH(b->arena, task->operands, (rf_operand){.slot = slot});
    return rf_ir_param(b, type);
}

// Cells are finished in turn, since two indices may turn out to be equal.
static void build_finish(const maker *m, const rf_func *trip, const rf_task *main, rf_task *task) {
    const rf_section *section = m->section;
    rf_builder b = rf_ir_begin(m->arena, trip->name);
    b.place = section->members.at[0]->place;
    rf_object **globals = RF_NEW(m->arena, rf_object *, (size_t)m->outline->func->objects.count);
    for (int i = 0; i < section->cells.count; i++) {
        const rf_object *object = section->cells.at[i].object;
        if (!is_reduced(m, m->carried_count + i) || globals[object->id]) continue;
        globals[object->id] = new_global(&b, object->type, object->name);
        RF_PUSH(m->arena, task->operands, (rf_operand){.object = object});
    }
    task->global_count = task->operands.count;
    for (int i = 0; i < section->cells.count; i++) {
        int which = m->carried_count + i, slot = total_slot(m, which);
        if (!is_reduced(m, which)) continue;
        const rf_instr *at = section->cells.at[i].index;
        rf_object *object = globals[section->cells.at[i].object->id];
        rf_instr *total = param_for(&b, task, slot, total_type(main, slot));
        rf_instr *index = rf_ir_is_const(at) ? rf_ir_const(&b, at->type, at->bits)
                                             : param_for(&b, task, at->id, at->type);
        bool is_flagged = needs_flag(m, trip, i);
        if (is_flagged)
            rf_ir_if(&b, param_for(&b, task, total_slot(m, m->accumulator_count + i), RF_BOOL));
        rf_instr *initial = rf_ir_load(&b, object, index, 1, NULL);
        rf_ir_store(&b, object, index, rf_merge_total(&b, &m->how[which], initial, total), NULL);
        if (is_flagged) rf_ir_close(&b);
    }
    if (task->global_count) task->kernel.func = rf_ir_finish(&b);
}

const rf_variant *rf_variant_of(rf_arena *arena, const rf_outline *outline, rf_section *section,
                                uint64_t known) {
    maker m = {.arena = arena, .outline = outline, .section = section};
    m.carried_count = section->depth ? section->loops[0]->result_count : 0;
    m.accumulator_count = m.carried_count + section->cells.count;
    m.how = RF_NEW(arena, rf_accumulation, (size_t)m.accumulator_count);
    const rf_func *trip = build_trip(&m, known);
    for (int i = 0; i < m.accumulator_count; i++) recognise(&m, trip, i);

    rf_variant *variant = RF_NEW(arena, rf_variant, 1);
    narrow(&m, share_out(&m, trip, &variant->main), &variant->main);
    build_finish(&m, trip, &variant->main, &variant->finish);
    variant->mergers = RF_NEW(arena, rf_merger, (size_t)m.carried_count);
    for (int i = 0; i < m.carried_count; i++)
        variant->mergers[i] = build_merger(&m, &variant->main, i);
    rf_dict_set(&section->variants, arena, &known, sizeof known, variant);
    return variant;
}
