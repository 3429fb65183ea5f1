// Which stage stores a node: a consumer, in passing; else a sibling that reads the same memory;
// else a new one.
#include "graph/planner.h"

enum {
    MOST_OUTPUTS = 32,
    MOST_CROSS_OUTPUTS = 4, // Each takes registers for every column that a thread has.
    RECENT_STAGES = 16      // Where a sibling is looked for.
};

// ---- Order among stages

static bool runs_before(rf_planner *p, rf_stage *first, const rf_stage *second) {
    rf_stages open = {0};
    RF_PUSH(p->arena, open, first);
    while (open.count) {
        rf_stage *stage = open.at[--open.count];
        if (stage == second) return true;
        if (stage->search == p->search) continue;
        stage->search = p->search;
        for (int i = 0; i < stage->readers.count; i++)
            RF_PUSH(p->arena, open, stage->readers.at[i]);
    }
    return false;
}

// Whether the stage can run before all that need the node in memory, leaving one term aside.
static bool can_go_first(rf_planner *p, const rf_stage *stage, const rf_facts *f,
                         const rf_term *aside) {
    p->search++;
    for (int i = 0; i < f->needed_by.count; i++)
        if (runs_before(p, f->needed_by.at[i], stage)) return false;
    for (int i = 0; i < f->terms.count; i++)
        if (f->terms.at[i] != aside && runs_before(p, f->terms.at[i]->stage, stage)) return false;
    return true;
}

static void add_reader(rf_planner *p, rf_stage *stage, rf_stage *reader) {
    if (reader == stage ||
        (stage->readers.count && stage->readers.at[stage->readers.count - 1] == reader))
        return;
    RF_PUSH(p->arena, stage->readers, reader);
    reader->awaited++;
}

static void add_output(rf_planner *p, rf_term *value, const rf_node *node, const rf_form *address) {
    rf_stage *stage = value->stage;
    const rf_facts *f = rf_facts_of(p, node);
    RF_PUSH(p->arena, stage->outputs,
            (rf_output){node, value, address, {node->position, RF_NO_STEP, RF_NO_STEP}});
    stage->sources |= f->sources;
    for (int i = 0; i < f->needed_by.count; i++) add_reader(p, stage, f->needed_by.at[i]);
    for (int i = 0; i < f->terms.count; i++) add_reader(p, stage, f->terms.at[i]->stage);
}

// ---- Finding a stage

static rf_stage *new_stage(rf_planner *p, const rf_shape *shape, const rf_form **index) {
    rf_stage *stage = rf_stage_new(p->algebra);
    for (int a = 0; a < shape->rank; a++)
        index[a] = rf_stage_add_axis(p->algebra, stage, shape->dim[a]);
    RF_PUSH(p->arena, p->stages, stage);
    return stage;
}

static bool has_room(const rf_planner *p, const rf_stage *stage, const rf_node *node) {
    return !stage->sealed && stage->outputs.count < MOST_OUTPUTS &&
           rf_stage_fits(p, stage, node, 1);
}

static rf_term *term_in_passing(rf_planner *p, const rf_node *node) {
    const rf_facts *f = rf_facts_of(p, node);
    for (int i = 0; i < f->terms.count; i++) {
        rf_term *term = f->terms.at[i];
        const rf_stage *stage = term->stage;
        if (!rf_term_covers_once(term) || term->complexity || !has_room(p, stage, node)) continue;
        unsigned spare = rf_spare_axes(term);
        bool placed = rf_needs_reduced_axes(node)
                          ? rf_can_reduce_in_line(p, term)
                          : !spare || (spare == stage->reduced && !stage->piece);
        if (placed && can_go_first(p, stage, f, term)) return term;
    }
    return NULL;
}

static bool walks_rows(const rf_node *node) {
    if (node->kind != RF_NODE_PARTIAL) return false;
    rf_reduction_size size = rf_reduction_size_of(&node->inputs[0]->shape, node->as.reduction.axes);
    size.tiled = node->as.reduction.tiled;
    return rf_reduction_walks_rows(&node->device->target, size);
}

static int64_t columns_walked(const rf_node *node) {
    return node->as.reduction.tiled ? RF_TILE_COLUMNS : 0;
}

// The stage's axes that an index into a reduction's input has on the axes that it reduces.
static unsigned axes_under(const rf_node *node, const rf_form *const *index) {
    unsigned axes = 0;
    for (int a = 0; a < node->inputs[0]->shape.rank; a++)
        if (node->as.reduction.axes >> a & 1) axes |= index[a]->axes;
    return axes;
}

static bool can_cross(const rf_stage *stage, unsigned rows, const rf_node *node) {
    bool along_rows = !stage->reduced || (stage->reduced == (rf_stage_all(stage) & ~rows) &&
                                          !stage->columns && stage->piece == columns_walked(node) &&
                                          stage->tiled == node->as.reduction.tiled);
    return along_rows && stage->cross_outputs < MOST_CROSS_OUTPUTS &&
           (!stage->rows_walked || stage->rows_walked == node->as.reduction.piece);
}

// A stage of column sums may have its columns first, and would take a square array transposed. And
// what needs reductions is better with those than among the pieces of columns.
static bool takes_elements(const rf_planner *p, const rf_stage *stage, const rf_node *node) {
    if (!stage->reduced || !stage->columns) return true;
    return !(stage->reduced >> (stage->axis_count - 1)) &&
           !(stage->piece && rf_facts_of(p, node)->reduces);
}

// Whether a stage's axes suit the node, and if so at which index. A reduction's is into its input,
// though only the axes that it keeps need be right.
static bool suits(rf_planner *p, const rf_stage *stage, const rf_node *node,
                  const rf_form **index) {
    unsigned all = rf_stage_all(stage), kept = all & ~stage->reduced;
    if (node->kind != RF_NODE_PARTIAL && !rf_needs_reduced_axes(node))
        return (takes_elements(p, stage, node) &&
                rf_stage_lay(p->algebra, stage, all, &node->shape, ~0U, index)) ||
               (!stage->piece && rf_stage_lay(p->algebra, stage, kept, &node->shape, ~0U, index));
    if (rf_stage_lay(p->algebra, stage, all, &node->inputs[0]->shape, ~0U, index))
        return walks_rows(node) ? can_cross(stage, axes_under(node, index), node)
                                : rf_can_reduce_over(p, stage, axes_under(node, index), node);
    return node->kind == RF_NODE_REDUCE &&
           rf_stage_lay(p->algebra, stage, kept, &node->shape, ~0U, index) &&
           rf_can_reduce_over(p, stage, stage->reduced, node);
}

// The sources, and those of any output that reads one of them: that output may bring them together.
static uint64_t kin_of(const rf_planner *p, uint64_t sources) {
    uint64_t kin = sources;
    for (int i = 0; i < p->order->count; i++)
        if (p->order->at[i].output && (p->facts[i].sources & sources)) kin |= p->facts[i].sources;
    return kin;
}

static rf_stage *stage_for(rf_planner *p, const rf_node *node, const rf_form **index) {
    const rf_facts *f = rf_facts_of(p, node);
    uint64_t kin = kin_of(p, f->sources);
    for (int i = p->stages.count - 1; i >= 0 && i >= p->stages.count - RECENT_STAGES; i--) {
        rf_stage *stage = p->stages.at[i];
        if ((stage->sources & kin) && stage->leaves < RF_MOST_LEAVES / 2 &&
            stage->cost < RF_LOOP_COST && has_room(p, stage, node) &&
            suits(p, stage, node, index) && can_go_first(p, stage, f, NULL))
            return stage;
    }
    return new_stage(p, node->kind == RF_NODE_PARTIAL ? &node->inputs[0]->shape : &node->shape,
                     index);
}

// ---- Outputs

static void drop_reduced_axes(rf_planner *p, const rf_node *node, const rf_form **index) {
    for (int a = 0; a < node->inputs[0]->shape.rank; a++)
        if (node->as.reduction.axes >> a & 1) index[a] = rf_form_constant(p->algebra, 0);
}

static const rf_form *flat_position(rf_planner *p, const rf_stage *stage, unsigned axes,
                                    const rf_form *outer) {
    for (; axes; axes &= axes - 1)
        outer = rf_form_add(p->algebra, stage->axes[__builtin_ctz(axes)],
                            stage->extents[__builtin_ctz(axes)], outer);
    return outer;
}

// The stage is laid out along its rows, in case reductions of those join it.
static void host_cross(rf_planner *p, rf_stage *stage, const rf_node *node,
                       const rf_form *const *index) {
    unsigned rows = axes_under(node, index);
    rf_term *term = rf_term_new(p, stage, node);
    term->kind = RF_TERM_CROSS;
    term->axes = stage->reduced = rf_stage_all(stage) & ~rows;
    stage->columns = false;
    stage->rows_walked = node->as.reduction.piece;
    stage->piece = columns_walked(node);
    stage->tiled = node->as.reduction.tiled;
    stage->cross_outputs++;
    RF_PUSH(p->arena, term->inputs, rf_term_at(p, stage, node->inputs[0], index, true));
    add_output(p, term, node,
               flat_position(p, stage, term->axes,
                             flat_position(p, stage, rows, rf_form_constant(p->algebra, 0))));
}

static void host_partial(rf_planner *p, const rf_node *node) {
    const rf_form *index[RF_MAX_RANK];
    rf_stage *stage = stage_for(p, node, index);
    if (walks_rows(node)) {
        host_cross(p, stage, node, index);
        return;
    }
    rf_term *term = rf_term_new(p, stage, node);
    drop_reduced_axes(p, node, index);
    for (int a = 0; a < node->inputs[0]->shape.rank; a++)
        term->axes |= (term->index[a] = index[a])->axes;
    add_output(p, term, node, NULL);
    stage->leaves++;
    rf_term_expand(p, term);
}

static void host_change(rf_planner *p, const rf_node *node) {
    const rf_node *base = node->inputs[0], *value = node->inputs[node->input_count - 1];
    bool scatters = node->kind == RF_NODE_SCATTER;
    rf_shape shape = scatters ? rf_take_shape(&base->shape, &node->inputs[1]->shape, node->as.axis)
                              : node->as.window->shape;
    const rf_form *index[RF_MAX_RANK], *target[RF_MAX_RANK];
    rf_stage *stage = new_stage(p, &shape, index);
    stage->sealed = true;
    if (scatters)
        rf_through_indices(p, stage, node, index, true, target);
    else
        rf_through_window(p, node->as.window, &base->shape, index, target);
    add_output(p, rf_broadcast_term(p, stage, value, shape.rank, index, true), node,
               rf_address_of(p, node, target));
    if (base->kind != RF_NODE_UNSET) RF_PUSH(p->arena, rf_facts_of(p, base)->needed_by, stage);
    // A small value that may read the base is set aside first, so that the base need not be copied.
    if ((rf_facts_of(p, value)->sources & rf_source_bit(base)) && value->size < base->size / 2)
        RF_PUSH(p->arena, rf_facts_of(p, value)->needed_by, stage);
}

static const rf_term *host_elements(rf_planner *p, const rf_node *node) {
    bool alone = rf_facts_of(p, node)->turned_first;
    rf_term *term = alone ? NULL : term_in_passing(p, node);
    if (!term) {
        const rf_form *index[RF_MAX_RANK];
        rf_stage *stage = alone ? new_stage(p, &node->shape, index) : stage_for(p, node, index);
        stage->sealed |= alone;
        if (node->kind == RF_NODE_REDUCE) drop_reduced_axes(p, node, index);
        term = rf_term_at(p, stage, node, index, true);
    }
    add_output(p, term, node, rf_address_of(p, node, term->index));
    return term;
}

const rf_term *rf_host(rf_planner *p, const rf_node *node) {
    if (node->kind == RF_NODE_PARTIAL)
        host_partial(p, node);
    else if (node->kind == RF_NODE_UPDATE || node->kind == RF_NODE_SCATTER)
        host_change(p, node);
    else
        return host_elements(p, node);
    return NULL;
}

// With nothing to do along its rows, a stage is better laid out down its columns.
static void turn_if_only_cross(rf_stage *stage) {
    if (!stage->rows_walked || stage->reduction_bytes || rf_stage_gains_by_walking(stage)) return;
    for (int i = 0; i < stage->outputs.count; i++)
        if (!(stage->outputs.at[i].value->axes & stage->reduced)) return;
    for (int i = 0; i < stage->outputs.count; i++) {
        rf_output *output = &stage->outputs.at[i];
        if (output->value->kind != RF_TERM_CROSS) continue;
        output->value->kind = RF_TERM_REDUCE;
        output->address = NULL;
    }
    stage->reduced ^= rf_stage_all(stage);
    stage->columns = true;
    stage->piece = stage->rows_walked;
    stage->rows_walked = 0;
}

// A stage runs as soon after its last input as it can, which keeps few temporaries alive.
rf_stages rf_finish_stages(rf_planner *p) {
    rf_stages ready = {0}, sorted = {0};
    for (int i = 0; i < p->stages.count; i++) {
        turn_if_only_cross(p->stages.at[i]);
        if (!p->stages.at[i]->awaited) RF_PUSH(p->arena, ready, p->stages.at[i]);
    }
    while (ready.count) {
        rf_stage *stage = ready.at[--ready.count];
        RF_PUSH(p->arena, sorted, stage);
        for (int i = 0; i < stage->readers.count; i++) {
            rf_stage *reader = stage->readers.at[i];
            if (--reader->awaited > 0) continue;
            RF_PUSH(p->arena, ready, reader);
            // A change waits for the other readers of its base, so that it can work in place.
            for (int at = ready.count - 1; reader->sealed && at > 0 && !ready.at[at - 1]->sealed;
                 at--) {
                ready.at[at] = ready.at[at - 1];
                ready.at[at - 1] = reader;
            }
        }
    }
    return sorted;
}
