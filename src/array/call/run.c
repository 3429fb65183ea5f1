// The host's part of RF_CALL: walks an outline (see passes/outline.h), and launches its sections.
//
// Arithmetic on a value from the device makes a node. Only what steers the walk is read back.
#include <inttypes.h>
#include <string.h>

#include "array/call/frame.h"
#include "graph/eval.h"

typedef struct {
    rf_arena arena;
    rf_frame *frame;
    const rf_outline *outline;
    rf_scalar *slots;
    rf_node **memory; // By object.
    bool in_section;  // The host is running an optional one itself.
    rf_scalar *results;

    // References on their way, kept here so that a failure can drop them.
    RF_LIST(rf_scalar) passing;
    RF_LIST(rf_node *) inputs, outputs;
} walker;

static rf_scalar value_of(const walker *w, const rf_instr *value) {
    return rf_ir_is_const(value) ? (rf_scalar){.bits = value->bits} : w->slots[value->id];
}

static void assign(walker *w, const rf_instr *to, rf_scalar value) {
    rf_scalar_set(&w->slots[to->id], value);
}

static uint64_t known(walker *w, const rf_instr *value) {
    uint64_t bits = value->bits;
    if (!rf_ir_is_const(value)) rf_must(rf_scalar_read(&w->slots[value->id], &bits));
    return bits;
}

// All at once, since a loop may exchange what it carries.
static void pass(walker *w, int count, rf_instr *const *from, rf_instr *const *to) {
    for (int i = 0; i < count; i++)
        RF_PUSH(&w->arena, w->passing, rf_scalar_copy(value_of(w, from[i])));
    for (int i = 0; i < count; i++) assign(w, to[i], w->passing.at[i]);
    w->passing.count = 0;
}

// ---- Scalar code

static void compute(walker *w, const rf_instr *instr) {
    rf_scalar operands[3] = {0}, result = {0};
    uint64_t bits[3] = {0};
    bool is_known = true;
    for (int i = 0; i < instr->arg_count; i++) {
        operands[i] = value_of(w, instr->args[i]);
        bits[i] = operands[i].bits;
        is_known &= !operands[i].node;
    }
    if (instr->op == RF_OP_SELECT && !operands[0].node)
        result = rf_scalar_copy(operands[bits[0] ? 1 : 2]);
    else if (!is_known)
        rf_must(rf_scalar_operation(w->frame->device, instr, operands, &result));
    else if (instr->op == RF_OP_CAST)
        result.bits = rf_scalar_cast(bits[0], instr->args[0]->type, instr->type);
    else if (instr->op == RF_OP_BITCAST)
        result.bits = bits[0];
    else
        result.bits = rf_scalar_apply(instr->op, instr->args[0]->type, bits);
    assign(w, instr, result);
}

static void load_constant(walker *w, const rf_instr *load) {
    const rf_object *table = load->object;
    int64_t index = rf_scalar_to_int(load->args[0]->type, known(w, load->args[0]));
    if (index < 0 || index >= table->count)
        rf_abandon(rf_fail(
            RF_ERR_KERNEL, "%s reads element %" PRId64 " of `%s`, which has %" PRId64,
            w->outline->func->name, index, table->name ? table->name : "a table", table->count));
    rf_scalar element = {0};
    size_t size = rf_dtype_size(table->type);
    memcpy(&element.bits, (const char *)table->data + (size_t)index * size, size);
    assign(w, load, element);
}

static void forget(walker *w, int object) {
    rf_node_release(w->memory[object]);
    w->memory[object] = NULL;
}

static void allocate(walker *w, int global, int64_t count) {
    const rf_binding *binding = &w->frame->routine->info->globals[global];
    if (count < 0)
        rf_abandon(rf_fail(RF_ERR_SHAPE, "%s asks for %" PRId64 " elements for `%s`",
                           w->outline->func->name, count, binding->name));
    forget(w, global);
    rf_must(rf_memory_new(w->frame->device, binding->type, &RF_SHAPE(count), &w->memory[global]));
}

static void store_value(walker *w, const rf_object *object, rf_scalar value) {
    forget(w, object->id);
    rf_node **memory = &w->memory[object->id];
    rf_must(rf_scalar_node(value, w->frame->device, object->type, memory));
    if (value.node)
        rf_must(rf_evaluate(1, memory));
    else
        (*memory)->weak = true;
}

static void access_memory(walker *w, const rf_instr *instr) {
    const rf_object *object = instr->object;
    if (object->data)
        load_constant(w, instr);
    else if (instr->op == RF_OP_LOAD)
        assign(w, instr, rf_scalar_of(rf_node_retain(w->memory[object->id])));
    else if (w->outline->held[object->id] == RF_HELD_AS_LENGTH)
        allocate(w, object->id + 1, (int64_t)known(w, instr->args[1]));
    else
        store_value(w, object, value_of(w, instr->args[1]));
}

// ---- Launches

static void take_global(walker *w, rf_operand operand, const rf_object *global, rf_node **input) {
    rf_device *device = w->frame->device;
    if (!operand.object) {
        rf_must(rf_memory_new(device, global->type, &(rf_shape){0}, input));
        return;
    }
    rf_node **memory = &w->memory[operand.object->id];
    if (!*memory)
        rf_must(rf_memory_new(device, global->type, &RF_SHAPE(operand.object->count), memory));
    *input = rf_node_retain(*memory);
    if (global->written) forget(w, operand.object->id);
}

static void send_host_memory(walker *w, const rf_task *task, const rf_thread_grid *grid) {
    for (int i = 0; i < task->global_count; i++) {
        const rf_object *object = task->operands.at[i].object;
        if (!object || object->space != RF_SPACE_GLOBAL) continue;
        rf_host_layout *unsent = &w->frame->unsent[object->id];
        const rf_node *node = w->memory[object->id];
        if (unsent->data &&
            rf_task_covers(task, grid, w->slots, i, node->size * rf_part_count(node->type)))
            unsent->data = NULL;
        if (unsent->data) rf_must(rf_memory_upload(node, unsent));
    }
}

static void gather_inputs(walker *w, const rf_task *task) {
    const rf_func *func = task->kernel.func;
    w->inputs.count = 0;
    for (int i = 0; i < task->operands.count; i++) {
        RF_PUSH(&w->arena, w->inputs, NULL);
        rf_operand operand = task->operands.at[i];
        if (i < task->global_count)
            take_global(w, operand, func->objects.at[i], &w->inputs.at[i]);
        else
            rf_must(rf_scalar_node(w->slots[operand.slot], w->frame->device,
                                   func->body.params.at[i - task->global_count]->type,
                                   &w->inputs.at[i]));
    }
}

static void launch(walker *w, const rf_task *task, const rf_thread_grid *grid) {
    int count = rf_kernel_output_count(&task->kernel), taken = 0;
    while (w->outputs.count < count) RF_PUSH(&w->arena, w->outputs, NULL);
    send_host_memory(w, task, grid);
    gather_inputs(w, task);
    rf_node **outputs = w->outputs.at;
    rf_must(rf_start_kernel(&task->kernel, grid, w->frame->device, w->inputs.count, w->inputs.at,
                            outputs));
    for (int i = 0; i < task->global_count; i++) {
        rf_operand operand = task->operands.at[i];
        if (!task->kernel.func->objects.at[i]->written) continue;
        if (operand.object)
            w->memory[operand.object->id] = outputs[taken++];
        else
            rf_scalar_set(&w->slots[operand.slot], (rf_scalar){.node = outputs[taken++]});
    }
    for (int i = 0; i < task->totals.count; i++)
        rf_scalar_set(&w->slots[task->totals.at[i]], (rf_scalar){.node = outputs[taken++]});
    if (taken < count) rf_node_release(outputs[taken]);
}

static const rf_variant *variant_for(walker *w, rf_section *section) {
    uint64_t outcomes = 0;
    for (int i = 0; i < section->choices.count; i++) {
        rf_scalar choice = value_of(w, section->choices.at[i]);
        if (!choice.node) outcomes |= (RF_CHOICE_KNOWN | choice.bits) << 2 * i;
    }
    const rf_variant *variant;
    rf_must(rf_routine_variant(w->frame->routine, section, outcomes, &variant));
    return variant;
}

static uint64_t trip_count(walker *w, const rf_instr *loop) {
    rf_dtype type = loop->args[0]->type;
    uint64_t bound[RF_FOR_BOUNDS];
    for (int i = 0; i < RF_FOR_BOUNDS; i++) bound[i] = known(w, loop->args[i]);
    if (!rf_scalar_apply(RF_OP_LT, type, bound)) return 0;
    if (rf_scalar_to_double(type, bound[2]) <= 0)
        rf_abandon(rf_fail(RF_ERR_KERNEL,
                           "a loop in %s never ends, since its step does not "
                           "bring it nearer its bound",
                           w->outline->func->name));
    for (int i = 0; i < RF_FOR_BOUNDS; i++) bound[i] = rf_scalar_cast(bound[i], type, RF_U64);
    return (bound[1] - bound[0] - 1) / bound[2] + 1;
}

// False if there are no trips.
static bool find_grid(walker *w, const rf_section *section, rf_thread_grid *grid) {
    for (int level = 0; level < section->depth; level++) {
        int axis = section->depth - 1 - level;
        int64_t *threads = &grid->threads[axis < 2 ? axis : 2];
        if (__builtin_mul_overflow(*threads, trip_count(w, section->loops[level]), threads))
            rf_abandon(rf_fail(RF_ERR_SHAPE, "a parallel loop in %s has more than 2^63 trips",
                               w->outline->func->name));
        if (!*threads) return false;
    }
    return true;
}

static void merge(walker *w, const rf_instr *result, const rf_merger *merger) {
    if (!merger->merge) return;
    rf_scalar both[] = {w->slots[result->id], w->slots[merger->total]}, merged;
    if (merger->has_identity && !both[0].node && both[0].bits == merger->identity)
        merged = rf_scalar_copy(both[1]);
    else
        rf_must(rf_scalar_map(w->frame->device, merger->merge, both, &merged));
    assign(w, result, merged);
}

static const rf_thread_grid one_thread = {.threads = {1, 1, 1}};

static void run_loops(walker *w, rf_section *section) {
    const rf_instr *nest = section->loops[0];
    const rf_variant *variant = variant_for(w, section);
    rf_thread_grid grid = one_thread;
    pass(w, nest->result_count, rf_carried_by(nest).initial, nest->results);
    if (!find_grid(w, section, &grid)) return;
    launch(w, &variant->main, &grid);
    if (variant->finish.kernel.func) launch(w, &variant->finish, &one_thread);
    for (int i = 0; i < nest->result_count; i++) merge(w, nest->results[i], &variant->mergers[i]);
}

// ---- Control flow. Each of these gives the jump that leaves what it ran, or NULL.

static const rf_instr *run_instr(walker *w, const rf_instr *instr);

// As `if (step % 100 == 0) printf(...)` mostly is.
static bool is_idle(const walker *w, const rf_instr *member) {
    if (member->op != RF_OP_IF) return false;
    const rf_instr *condition = member->args[0];
    rf_scalar truth = value_of(w, condition);
    return w->outline->section_of[condition->id] != w->outline->section_of[member->id] &&
           !truth.node && rf_is_exit_of(member->body[!truth.bits]->first, member);
}

static bool host_can_run(const walker *w, const rf_section *section) {
    bool is_known = section->is_optional, all_idle = true;
    for (int i = 0; is_known && i < section->inputs.count; i++)
        is_known = !w->slots[section->inputs.at[i]->id].node;
    for (int i = 0; all_idle && i < section->members.count; i++)
        all_idle = is_idle(w, section->members.at[i]);
    return is_known || all_idle;
}

static const rf_instr *run_serial(walker *w, rf_section *section) {
    if (host_can_run(w, section)) {
        const rf_instr *jump = NULL;
        w->in_section = true;
        for (int i = 0; !jump && i < section->members.count; i++)
            jump = run_instr(w, section->members.at[i]);
        w->in_section = false;
        return jump;
    }
    launch(w, &variant_for(w, section)->main, &one_thread);
    uint64_t escape = 0;
    if (section->escapes.count) rf_must(rf_scalar_read(&w->slots[section->own_slot], &escape));
    return escape ? section->escapes.at[escape - 1] : NULL;
}

static const rf_instr *run_section(walker *w, rf_section *section) {
    for (int i = 0; i < section->prelude.count; i++) compute(w, section->prelude.at[i]);
    if (!section->depth) return run_serial(w, section);
    run_loops(w, section);
    return NULL;
}

static const rf_instr *run_region(walker *w, const rf_region *region) {
    const rf_instr *jump = NULL;
    for (const rf_instr *instr = region->first; !jump; instr = instr->next) {
        rf_section *section = w->in_section ? NULL : w->outline->section_of[instr->id];
        if (!section)
            jump = run_instr(w, instr);
        else if (instr == section->members.at[section->members.count - 1])
            jump = run_section(w, section);
    }
    return jump;
}

// Otherwise a sum over the trips of a time loop would be an ever longer recipe.
static void settle(walker *w, rf_carried carried) {
    rf_node *pending[carried.count + 1];
    int count = 0;
    for (int i = 0; i < carried.count; i++) {
        rf_node *node = w->slots[carried.params[i]->id].node;
        if (node && node->kind != RF_NODE_FILL && rf_node_is_pending(node)) pending[count++] = node;
    }
    if (count) rf_must(rf_evaluate(count, pending));
}

static const rf_instr *run_loop(walker *w, const rf_instr *loop) {
    rf_carried carried = rf_carried_by(loop);
    bool is_counted = loop->op == RF_OP_FOR;
    uint64_t trips = is_counted ? trip_count(w, loop) : 0;
    pass(w, carried.count, carried.initial, carried.params);
    for (uint64_t trip = 0; !is_counted || trip < trips; trip++) {
        if (is_counted) {
            uint64_t counter = known(w, loop->args[0]) + trip * known(w, loop->args[2]);
            assign(w, loop->body[0]->params.at[0],
                   (rf_scalar){.bits = rf_scalar_cast(counter, RF_U64, loop->args[0]->type)});
        }
        const rf_instr *jump = run_region(w, loop->body[0]);
        if (jump->op != RF_OP_NEXT || jump->target != loop) return jump;
        pass(w, carried.count, jump->args, carried.params);
        settle(w, carried);
    }
    pass(w, carried.count, carried.params, loop->results);
    return NULL;
}

static const rf_instr *run_construct(walker *w, const rf_instr *construct) {
    int side = construct->op == RF_OP_IF && !known(w, construct->args[0]);
    const rf_instr *jump =
        rf_is_loop(construct) ? run_loop(w, construct) : run_region(w, construct->body[side]);
    if (!jump || jump->target != construct) return jump;
    pass(w, jump->arg_count, jump->args, construct->results);
    return NULL;
}

static const rf_instr *run_instr(walker *w, const rf_instr *instr) {
    if (rf_ops[instr->op].effect == RF_JUMPS) return instr;
    if (instr->body[0]) return run_construct(w, instr);
    if (instr->op == RF_OP_FAIL) rf_stop_at(instr->place, RF_ERR_KERNEL, "%s", instr->text);
    (instr->object ? access_memory : compute)(w, instr);
    return NULL;
}

static void walk(void *context) {
    walker *w = context;
    rf_frame *frame = w->frame;
    const rf_func *func = w->outline->func;
    rf_scalar *slots = RF_NEW(&w->arena, rf_scalar, (size_t)w->outline->slot_count);
    w->memory = RF_NEW(&w->arena, rf_node *, (size_t)func->objects.count);
    w->slots = slots;
    memcpy(w->memory, frame->memory, (size_t)frame->routine->global_count * sizeof(rf_node *));
    for (int i = 0; i < func->body.params.count; i++)
        assign(w, func->body.params.at[i], rf_scalar_copy(frame->params[i]));
    const rf_instr *exit = run_region(w, &func->body);
    for (int i = 0; i < exit->arg_count; i++)
        w->results[i] = rf_scalar_copy(value_of(w, exit->args[i]));
}

rf_status rf_frame_run(rf_frame *frame, rf_scalar *results) {
    walker w = {.frame = frame, .outline = frame->routine->outline, .results = results};
    rf_status status = rf_attempt(walk, &w);
    for (int i = 0; w.slots && i < w.outline->slot_count; i++) rf_node_release(w.slots[i].node);
    for (int i = 0; i < w.passing.count; i++) rf_node_release(w.passing.at[i].node);
    for (int i = 0; i < w.inputs.count; i++) rf_node_release(w.inputs.at[i]);
    for (int i = 0; w.slots && i < w.outline->func->objects.count; i++)
        if (i < frame->routine->global_count)
            frame->memory[i] = w.memory[i];
        else
            rf_node_release(w.memory[i]);
    rf_arena_free(&w.arena);
    return status;
}
