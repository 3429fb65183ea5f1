// Makes plans, and keeps them under keys that say everything that they were made from.
#include "graph/plan.h"

#include "graph/chain/chain.h"
#include "graph/label.h"
#include "passes/passes.h"

enum {
    CACHE_BYTES = 32 << 20,
    PLANS_CHAINED_AT_ONCE = 32,
    KERNELS_CHAINED_AT_ONCE = 128,
    RUNS_THAT_EARN_CHAINS = 256
};

static rf_arena cache_arena, key_arena;
static rf_dict cache, chained_plans, chain_kernels;
static RF_LIST(uint64_t) key;

rf_op rf_plain_op(const rf_node *node) {
    if (node->kind != RF_NODE_MAP || node->input_count > 2 ||
        (node->type != RF_F32 && node->type != RF_F64))
        return RF_OP_COUNT;
    const rf_region *body = &node->as.map->body;
    const rf_instr *only = body->first;
    bool plain = (only->op == RF_OP_ADD || only->op == RF_OP_SUB || only->op == RF_OP_MUL) &&
                 only->next == body->last && body->params.count == node->input_count &&
                 only->args[0] == body->params.at[0] &&
                 only->args[1] == body->params.at[node->input_count - 1] &&
                 body->last->args[0] == only;
    return plain ? only->op : RF_OP_COUNT;
}

static bool is_lone_product(const rf_node *node) {
    return node->consumers == 1 && rf_plain_op(node) == RF_OP_MUL;
}

int rf_fused_product(const rf_node *node) {
    if (node->kind == RF_NODE_REDUCE)
        return node->as.reduction.op == RF_OP_ADD && is_lone_product(node->inputs[0]) ? 0
                                                                                      : RF_NO_STEP;
    rf_op op = node->input_count == 2 ? rf_plain_op(node) : RF_OP_COUNT;
    for (int k = 0; k < 2 && (op == RF_OP_ADD || op == RF_OP_SUB); k++)
        if (node->inputs[k]->size == node->size && is_lone_product(node->inputs[k])) return k;
    return RF_NO_STEP;
}

static bool reusable(const rf_order_step *step) {
    return rf_step_frees_buffer(step) &&
           step->node->as.stored.span.buffer->bytes == rf_node_bytes(step->node);
}

// ---- Keys

static void put(int64_t word) { RF_PUSH(&key_arena, key, (uint64_t)word); }

static void put_shape(const rf_shape *shape) {
    for (int a = 0; a < shape->rank; a++) put(shape->dim[a]);
}

static void put_window(const rf_window *window, int rank_under) {
    put(2 * window->shape.rank + window->on_unset);
    put_shape(&window->shape);
    for (int a = 0; a < rank_under; a++) {
        put(window->axis[a].start);
        put(window->axis[a].step);
        put(2 * window->axis[a].from + window->axis[a].wraps);
    }
}

static void put_step(const rf_order_step *step) {
    const rf_node *node = step->node;
    put(node->kind | node->type << 4 | node->shape.rank << 8 | node->input_count << 12 |
        step->output << 20 | step->saves << 21 | node->laid_out << 22 |
        (rf_fused_product(node) + 1) << 23);
    if (rf_watching) put(rf_node_is_pending(node) ? (intptr_t)node->caller : 0);
    put_shape(&node->shape);
    for (int k = 0; k < node->input_count; k++) put(node->inputs[k]->position);
    switch (node->kind) {
    case RF_NODE_STORED:
        put(4 * (node->as.stored.span.offset % RF_ALIGNMENT) + 2 * node->record.saving +
            reusable(step));
        break;
    case RF_NODE_MAP: put((intptr_t)node->as.map); break;
    case RF_NODE_VIEW:
    case RF_NODE_UPDATE: put_window(node->as.window, node->inputs[0]->shape.rank); break;
    case RF_NODE_REDUCE:
    case RF_NODE_PARTIAL:
        put((2 * node->as.reduction.op + node->as.reduction.tiled) << RF_MAX_RANK |
            node->as.reduction.axes);
        break;
    case RF_NODE_TAKE:
    case RF_NODE_SCATTER: put(node->as.axis); break;
    default: break;
    }
}

// ---- Buffers

typedef struct {
    const rf_order *order;
    rf_arena scratch;
    const rf_stage **last_reader; // By step.
    rf_plan *plan;
} job;

static const rf_node *base_of(const rf_output *output) {
    const rf_node *node = output->node;
    bool changes = node->kind == RF_NODE_UPDATE || node->kind == RF_NODE_SCATTER;
    return changes && node->inputs[0]->kind != RF_NODE_UNSET ? node->inputs[0] : NULL;
}

static void note_reads(job *j, const rf_stage *stage) {
    for (int i = 0; i < stage->terms.count; i++)
        if (stage->terms.at[i]->kind == RF_TERM_LOAD)
            j->last_reader[stage->terms.at[i]->node->position] = stage;
    const rf_node *base = base_of(&stage->outputs.at[0]);
    if (base) j->last_reader[base->position] = stage;
}

// Whether each element of the output has a thread of its own, which reads no other's at a ragged
// end. So it is in a map, and in the pieces of one long sum; a spare row would read the first.
static bool keeps_threads_apart(const rf_stage *stage, const rf_output *output) {
    unsigned all = rf_stage_all(stage);
    return !stage->reduced || (stage->reduced == all && stage->piece && output->value->axes == all);
}

// Each element must be read only by the thread that then overwrites it.
static bool may_overwrite(const job *j, const rf_stage *stage, const rf_output *output,
                          const rf_node *dead) {
    const rf_order_step *step = &j->order->at[dead->position];
    if (j->last_reader[dead->position] != stage ||
        (dead->kind == RF_NODE_STORED ? !reusable(step) : rf_step_stays(step)))
        return false;
    if (!keeps_threads_apart(stage, output) || dead->type != output->node->type ||
        dead->size != output->node->size)
        return false;
    for (int i = 0; i < stage->outputs.count; i++)
        if (stage->outputs.at[i].placement.reuses == dead->position) return false;
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind == RF_TERM_LOAD && term->node == dead &&
            (term->address != output->address || output->node->kind == RF_NODE_SCATTER))
            return false;
        // A CPU's last chunk computes some elements again. It discards them, but a loop or a check
        // must not meet what has been overwritten.
        bool sensitive = stage->cost >= RF_LOOP_COST || term->kind == RF_TERM_INDEX;
        if (sensitive && !base_of(output) && dead->size % RF_MAX_LANES) return false;
    }
    return true;
}

static void place(const job *j, const rf_stage *stage, rf_output *output) {
    const rf_node *base = base_of(output);
    if (base)
        *(may_overwrite(j, stage, output, base) ? &output->placement.reuses
                                                : &output->placement.copies) = base->position;
    for (int i = 0;
         i < stage->terms.count && !stage->sealed && output->placement.reuses == RF_NO_STEP; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind == RF_TERM_LOAD && may_overwrite(j, stage, output, term->node))
            output->placement.reuses = term->node->position;
    }
}

static void list_if_finished(job *j, const rf_stage *stage, const rf_node *node,
                             rf_planned_launch *launch) {
    if (!node || j->last_reader[node->position] != stage ||
        rf_step_stays(&j->order->at[node->position]))
        return;
    j->last_reader[node->position] = NULL;
    RF_PUSH(&cache_arena, launch->finished, node->position);
}

static void list_finished(job *j, const rf_stage *stage, rf_planned_launch *launch) {
    for (int i = 0; i < stage->terms.count; i++)
        list_if_finished(j, stage, stage->terms.at[i]->node, launch);
    list_if_finished(j, stage, base_of(&stage->outputs.at[0]), launch);
}

// ---- Launches

static void add_launch(job *j, rf_planned_launch launch, const rf_func *func, int count,
                       rf_stage *const *stages) {
    if (rf_watching) {
        rf_subject label = rf_label_stages(&j->scratch, count, stages);
        label.func = func;
        launch.shape.subject = rf_subject_of(&j->scratch, label);
    }
    RF_PUSH(&cache_arena, j->plan->launches, launch);
}

static bool works_in_place(const rf_stage *stage) {
    for (int i = 0; i < stage->outputs.count; i++)
        if (stage->outputs.at[i].placement.reuses != RF_NO_STEP) return true;
    return false;
}

static void plan_stage(job *j, rf_algebra *algebra, rf_stage *stage) {
    rf_planned_launch launch = {0};
    for (int i = 0; i < stage->outputs.count; i++) {
        place(j, stage, &stage->outputs.at[i]);
        RF_PUSH(&cache_arena, launch.outputs, stage->outputs.at[i].placement);
    }
    list_finished(j, stage, &launch);

    const rf_func *func = rf_prune(&j->scratch, rf_generate(algebra, stage, &cache_arena, &launch));
    rf_device *device = stage->outputs.at[0].node->device;
    bool on_cpu = device->target.vector_bytes != 0;
    // A third of a derivative's arithmetic is in its guards.
    if ((on_cpu ? rf_stage_reduces_pairs(stage) : stage->tiled) && !works_in_place(stage))
        func = rf_speculate(&j->scratch, func, on_cpu);
    bool has_loops = !on_cpu && !stage->tiled && stage->cost >= RF_LOOP_COST;
    rf_must(rf_device_kernel(device, has_loops ? rf_speculate_in_loops(&j->scratch, func) : func,
                             &launch.kernel));
    add_launch(j, launch, func, 1, &stage);
}

static void plan_chain(job *j, rf_algebra *algebra, const rf_chain *chain,
                       rf_stage *const *stages) {
    rf_planned_launch launch = {0};
    for (int i = 0; i < chain->fields.count; i++)
        if (chain->fields.at[i]->stored)
            RF_PUSH(&cache_arena, launch.outputs,
                    (rf_placement){chain->fields.at[i]->node->position, RF_NO_STEP, RF_NO_STEP});
    for (int i = 0; i < chain->steps.count; i++) list_finished(j, stages[i], &launch);
    const rf_func *func =
        rf_prune(&j->scratch, rf_generate_chain(algebra, chain, &cache_arena, &launch));
    rf_must(rf_device_kernel(j->order->at[0].node->device, func, &launch.kernel));
    rf_dict_set(&chain_kernels, &cache_arena, &launch.kernel, sizeof(rf_kernel *), launch.kernel);
    add_launch(j, launch, func, chain->steps.count, stages);
}

// ---- Plans

// A chain is slow to plan and to compile, and steps that vary can be chained in countless ways. So
// only the first few plans for arrays of one size have chains at once, and since sizes may vary
// too, only until there are so many kernels. The rest must earn them.
static int *chained_plans_like(const rf_order *order) {
    int64_t size = 0;
    for (int i = 0; i < order->count; i++)
        if (order->at[i].node->size > size) size = order->at[i].node->size;
    int *count = rf_dict_get(&chained_plans, &size, sizeof size);
    if (!count)
        rf_dict_set(&chained_plans, &cache_arena, &size, sizeof size,
                    count = RF_NEW(&cache_arena, int, 1));
    return count;
}

static void make_plan(job *j, bool has_earned_chains) {
    if (cache_arena.total > CACHE_BYTES) {
        rf_arena_free(&cache_arena);
        cache = chained_plans = chain_kernels = (rf_dict){0};
    }
    rf_algebra algebra = {.arena = &j->scratch};
    rf_stages stages = rf_partition(&algebra, j->order);
    j->plan = RF_NEW(&cache_arena, rf_plan, 1);
    j->last_reader = RF_NEW(&j->scratch, const rf_stage *, (size_t)j->order->count);
    for (int i = 0; i < stages.count; i++) note_reads(j, stages.at[i]);

    int *chained = chained_plans_like(j->order);
    bool must_earn =
        *chained >= PLANS_CHAINED_AT_ONCE || chain_kernels.count >= KERNELS_CHAINED_AT_ONCE;
    if (must_earn && !has_earned_chains) j->plan->runs_before_chains = RUNS_THAT_EARN_CHAINS;
    const rf_chain **chains =
        j->plan->runs_before_chains ? NULL : rf_choose_chains(&algebra, j->order, stages);
    for (int i = 0; i < stages.count;) {
        const rf_chain *chain = chains ? chains[i] : NULL;
        if (chain)
            plan_chain(j, &algebra, chain, stages.at + i);
        else
            plan_stage(j, &algebra, stages.at[i]);
        i += chain ? chain->steps.count : 1;
    }
    *chained += j->plan->launches.count < stages.count;
}

static void find_plan(void *context) {
    job *j = context;
    key.count = 0;
    put((intptr_t)j->order->at[0].node->device + (rf_watching != NULL));
    for (int i = 0; i < j->order->count; i++) put_step(&j->order->at[i]);
    size_t size = (size_t)key.count * sizeof *key.at;
    j->plan = rf_dict_get(&cache, key.at, size);
    if (j->plan && (!j->plan->runs_before_chains || --j->plan->runs_before_chains)) return;
    make_plan(j, j->plan != NULL);
    rf_dict_set(&cache, &cache_arena, key.at, size, j->plan);
}

rf_status rf_plan_for(const rf_order *order, rf_plan **out) {
    job j = {.order = order};
    rf_status status = rf_attempt(find_plan, &j);
    rf_arena_free(&j.scratch);
    *out = j.plan;
    return status;
}
