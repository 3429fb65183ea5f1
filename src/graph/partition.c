// Divides a graph among kernels.
//
// Consumers are visited before producers. By a node's turn, every place where it is needed is
// known: those are its terms. It is then computed in line at each of them, or stored by one stage
// and loaded by the rest. Memory traffic dominates, so it is stored only where that saves work.
#include <string.h>

#include "graph/stage.h"

enum {
    MOST_LEAVES = 64,                   // Loads and numbers in a kernel: bounds its arguments.
    MOST_COST = 2 * RF_LOOP_COST + 500, // Bounds the time to compile it.
    MOST_OUTPUTS = 32,
    MOST_REDUCTION_BYTES = 40, // Bounds its shared memory.
    MOST_COMPLEXITY = 32,
    CHEAP = 6,             // As little as a load costs.
    COSTLY = 60,           // More than a store and a load cost.
    LARGE_STAGE = 1 << 16, // Points that take longer than a launch.
    RECENT_STAGES = 16     // Where a sibling is looked for.
};

// What is known of each node. The sums count a shared node once for each path.
typedef struct {
    RF_LIST(rf_term *) terms;
    int own_cost;
    double cost, loads, bytes; // Of computing one element, and all of them, from memory.
    bool reduces;              // It, or something in line under it, is a reduction.
    uint64_t sources;
    int least_level; // Above 0 if something needs it in memory: the lowest level that may store it.
} facts;

typedef struct {
    rf_algebra *algebra;
    rf_arena *arena;
    const rf_order *order;
    facts *facts;
    rf_stages stages;
} planner;

static facts *facts_of(const planner *p, const rf_node *node) { return &p->facts[node->position]; }

static bool always_in_memory(const rf_node *node) {
    return node->kind == RF_NODE_STORED || node->kind == RF_NODE_PARTIAL ||
           node->kind == RF_NODE_UPDATE || node->kind == RF_NODE_SCATTER;
}

static int64_t reduced_count(const rf_node *node) { return node->inputs[0]->size / node->size; }

static bool needs_reduced_axes(const rf_node *node) {
    return node->kind == RF_NODE_REDUCE && reduced_count(node) > RF_TINY_REDUCTION;
}

static uint64_t source_bit(const rf_node *node) { return 1ULL << node->position % 64; }

static void gather_facts(planner *p, const rf_node *node) {
    facts *f = facts_of(p, node);
    double repeats = node->kind == RF_NODE_REDUCE ? (double)reduced_count(node) : 1;
    f->cost = f->own_cost =
        node->kind == RF_NODE_MAP ? rf_func_cost(node->as.map) : node->kind == RF_NODE_REDUCE;
    if (always_in_memory(node) || node->kind == RF_NODE_IOTA) f->sources = source_bit(node);
    for (int k = 0; k < node->input_count; k++) {
        const facts *input = facts_of(p, node->inputs[k]);
        f->sources |= input->sources;
        f->cost += repeats * input->cost;
        f->loads += repeats * input->loads;
        f->bytes += input->bytes;
        f->reduces |= input->reduces;
    }
    // A long reduction is never repeated, so what lies above it sees only its result.
    if (always_in_memory(node) || needs_reduced_axes(node))
        *f = (facts){.own_cost = f->own_cost,
                     .loads = 1,
                     .bytes = (double)rf_node_bytes(node),
                     .reduces = node->kind == RF_NODE_REDUCE,
                     .sources = f->sources};
}

// ---- Terms

static rf_term *new_term(planner *p, rf_stage *stage, const rf_node *node) {
    rf_term *term = RF_NEW(p->arena, rf_term, 1);
    *term = (rf_term){.id = stage->terms.count, .stage = stage, .node = node};
    RF_PUSH(p->arena, stage->terms, term);
    return term;
}

static rf_term *term_at(planner *p, rf_stage *stage, const rf_node *node,
                        const rf_form *const *index, bool whole) {
    facts *f = facts_of(p, node);
    size_t size = (size_t)node->shape.rank * sizeof(rf_form *);
    for (int i = 0; i < f->terms.count; i++) {
        rf_term *term = f->terms.at[i];
        if (term->stage != stage || memcmp(term->index, index, size) != 0) continue;
        term->whole |= whole;
        return term;
    }
    rf_term *term = new_term(p, stage, node);
    term->whole = whole;
    for (int a = 0; a < node->shape.rank; a++) {
        term->index[a] = index[a];
        term->axes |= index[a]->axes;
        term->complexity += index[a]->complexity;
    }
    stage->leaves++;
    RF_PUSH(p->arena, f->terms, term);
    return term;
}

// The term for a node that is broadcast to an index of the given rank.
static rf_term *broadcast_term(planner *p, rf_stage *stage, const rf_node *node, int rank,
                               const rf_form *const *index, bool whole) {
    const rf_form *own[RF_MAX_RANK];
    for (int a = 0; a < node->shape.rank; a++)
        own[a] = node->shape.dim[a] == 1 ? rf_form_constant(p->algebra, 0)
                                         : index[rank - node->shape.rank + a];
    return term_at(p, stage, node, own, whole);
}

static void add_input(planner *p, rf_term *term, rf_term *input) {
    RF_PUSH(p->arena, term->inputs, input);
}

static const rf_form *address_of(planner *p, const rf_node *node, const rf_form *const *index) {
    return rf_form_ravel(p->algebra, node->shape.rank, node->shape.dim, index);
}

// Returns whether the window shows every element under it.
static bool through_window(planner *p, const rf_window *window, const rf_shape *under,
                           const rf_form *const *index, const rf_form **result) {
    bool whole = true;
    for (int a = 0; a < under->rank; a++) {
        struct rf_window_axis axis = window->axis[a];
        int64_t extent = under->dim[a];
        result[a] = rf_form_constant(p->algebra, axis.start);
        if (axis.step) result[a] = rf_form_add(p->algebra, result[a], axis.step, index[axis.from]);
        if (axis.wraps)
            result[a] = rf_form_add(p->algebra, result[a], -extent,
                                    rf_form_divide(p->algebra, result[a],
                                                   extent + window->shape.dim[axis.from], extent));
        whole &= extent == 1 || (axis.step && window->shape.dim[axis.from] == extent);
    }
    return whole;
}

// From an index into a take, or into the values of a scatter, to one into the array indexed.
static rf_term *through_indices(planner *p, rf_stage *stage, const rf_node *node,
                                const rf_form *const *index, bool whole, const rf_form **result) {
    const rf_node *source = node->inputs[0], *indices = node->inputs[1];
    int axis = node->as.axis;
    rf_term *given = term_at(p, stage, indices, index + axis, whole),
            *checked = new_term(p, stage, node);
    checked->kind = RF_TERM_INDEX;
    checked->axes = given->axes;
    add_input(p, checked, given);
    for (int a = 0; a < source->shape.rank; a++)
        result[a] = a == axis ? rf_form_gathered(p->algebra, checked, given->axes,
                                                 given->complexity, source->shape.dim[axis])
                              : index[a < axis ? a : a + indices->shape.rank - 1];
    return checked;
}

// ---- Reductions

// The stage's axes that would run over the reduction's: those that the term is constant along.
static unsigned spare_axes(const rf_term *term) { return rf_stage_all(term->stage) & ~term->axes; }

static bool covers_once(const rf_term *term) {
    return term->whole && rf_stage_points(term->stage, term->axes) == term->node->size;
}

static bool can_reduce_over(planner *p, const rf_stage *stage, unsigned axes, const rf_node *node) {
    const rf_shape *shape = &node->inputs[0]->shape;
    rf_reduction reduction = node->as.reduction;
    const rf_form *index[RF_MAX_RANK];
    if (stage->sealed ||
        stage->reduction_bytes + (int)rf_dtype_size(node->type) > MOST_REDUCTION_BYTES)
        return false;
    if (!stage->reduced && !axes) return true;
    if (stage->reduced && (stage->reduced != axes || stage->piece != reduction.piece ||
                           stage->columns != rf_reduction_size_of(shape, reduction.axes).columns))
        return false;
    return rf_stage_lay(p->algebra, stage, axes, shape, reduction.axes, index);
}

static bool can_reduce_in_line(planner *p, const rf_term *term) {
    return covers_once(term) && can_reduce_over(p, term->stage, spare_axes(term), term->node);
}

static void expand_reduction(planner *p, rf_term *term) {
    rf_stage *stage = term->stage;
    const rf_node *input = term->node->inputs[0];
    rf_reduction reduction = term->node->as.reduction;
    bool has_axes = spare_axes(term) != 0;
    for (int a = 0; a < input->shape.rank && !has_axes; a++)
        if (reduction.axes >> a & 1) rf_stage_add_axis(p->algebra, stage, input->shape.dim[a]);
    stage->reduced = spare_axes(term);
    stage->columns = rf_reduction_size_of(&input->shape, reduction.axes).columns;
    stage->piece = reduction.piece;
    stage->reduction_bytes += (int)rf_dtype_size(input->type);

    const rf_form *index[RF_MAX_RANK];
    rf_stage_lay(p->algebra, stage, stage->reduced, &input->shape, reduction.axes, index);
    for (int a = 0; a < input->shape.rank; a++)
        if (!(reduction.axes >> a & 1)) index[a] = term->index[a];
    term->kind = RF_TERM_REDUCE;
    add_input(p, term, term_at(p, stage, input, index, true));
}

static void expand_fold(planner *p, rf_term *term) {
    const rf_node *input = term->node->inputs[0];
    const rf_form *index[RF_MAX_RANK];
    term->kind = RF_TERM_FOLD;
    for (int64_t i = 0; i < reduced_count(term->node); i++) {
        int64_t rest = i;
        for (int a = input->shape.rank - 1; a >= 0; a--) {
            bool reduced = term->node->as.reduction.axes >> a & 1;
            index[a] =
                reduced ? rf_form_constant(p->algebra, rest % input->shape.dim[a]) : term->index[a];
            if (reduced) rest /= input->shape.dim[a];
        }
        add_input(p, term, term_at(p, term->stage, input, index, false));
    }
}

// ---- In line, or from memory

static void expand(planner *p, rf_term *term) {
    const rf_node *node = term->node, *first = node->input_count ? node->inputs[0] : NULL;
    rf_stage *stage = term->stage;
    const rf_form *index[RF_MAX_RANK];
    bool whole = term->whole;
    stage->cost += facts_of(p, node)->own_cost;
    stage->leaves -= first != NULL;
    switch (node->kind) {
    case RF_NODE_FILL: term->kind = RF_TERM_FILL; return;
    case RF_NODE_IOTA:
        term->kind = RF_TERM_ADDRESS;
        term->address = term->index[0];
        return;
    case RF_NODE_MAP:
        term->kind = RF_TERM_MAP;
        for (int k = 0; k < node->input_count; k++)
            add_input(
                p, term,
                broadcast_term(p, stage, node->inputs[k], node->shape.rank, term->index, whole));
        return;
    case RF_NODE_REDUCE:
        (needs_reduced_axes(node) ? expand_reduction : expand_fold)(p, term);
        return;
    case RF_NODE_VIEW:
        whole &= through_window(p, node->as.window, &first->shape, term->index, index);
        break;
    case RF_NODE_RESHAPE:
        rf_form_unravel(p->algebra, address_of(p, node, term->index), first->shape.rank,
                        first->shape.dim, index);
        break;
    default: through_indices(p, stage, node, term->index, whole, index); whole = false;
    }
    term->kind = RF_TERM_SAME;
    add_input(p, term, term_at(p, stage, first, index, whole));
}

static void load(planner *p, rf_term *term) {
    term->kind = RF_TERM_LOAD;
    term->address = address_of(p, term->node, term->index);
}

static int inputs_of_term(const rf_node *node) {
    return node->kind == RF_NODE_REDUCE && !needs_reduced_axes(node) ? (int)reduced_count(node)
                                                                     : node->input_count;
}

static bool fits(const planner *p, const rf_stage *stage, const rf_node *node, int copies) {
    int cost = facts_of(p, node)->own_cost;
    return (!cost || !stage->cost || stage->cost + (int64_t)copies * cost <= MOST_COST) &&
           (inputs_of_term(node) < 2 ||
            stage->leaves + copies * (inputs_of_term(node) - 1) <= MOST_LEAVES);
}

// Whether computing the node in line would repeat work in the term's stage, or overfill it.
static bool burdens_stage(planner *p, const rf_term *term) {
    const rf_node *node = term->node;
    const facts *f = facts_of(p, node);
    int copies = 0;
    double points = 0;
    for (int i = 0; i < f->terms.count; i++) {
        if (f->terms.at[i]->stage != term->stage) continue;
        copies++;
        points += (double)rf_stage_points(term->stage, f->terms.at[i]->axes);
    }
    if (term->complexity > MOST_COMPLEXITY || !fits(p, term->stage, node, copies)) return true;
    if (needs_reduced_axes(node)) return copies > 1 || !can_reduce_in_line(p, term);
    if (node->kind == RF_NODE_VIEW || node->kind == RF_NODE_RESHAPE) return false;
    if (points > 1.5 * (double)node->size) return f->cost > CHEAP || f->loads > 1;
    int64_t all = rf_stage_points(term->stage, rf_stage_all(term->stage));
    return !f->reduces && f->cost > COSTLY / 3 && all >= LARGE_STAGE && all / 4 >= node->size;
}

static bool should_store(planner *p, const rf_node *node) {
    const facts *f = facts_of(p, node);
    if (p->order->at[node->position].output || f->least_level || always_in_memory(node))
        return true;
    if (node->input_count == 0) return false;
    int stages = 0;
    bool whole = false;
    for (int i = 0; i < f->terms.count; i++) {
        const rf_term *term = f->terms.at[i];
        int first = 0;
        while (f->terms.at[first]->stage != term->stage) first++;
        stages += first == i;
        whole |= term->whole;
        if (burdens_stage(p, term)) return true;
    }
    // Every index is checked, whichever elements are used.
    if (node->kind == RF_NODE_TAKE && !whole) return true;
    if (stages < 2 || node->kind == RF_NODE_VIEW || node->kind == RF_NODE_RESHAPE) return false;
    return needs_reduced_axes(node) || f->cost > COSTLY ||
           (stages - 1) * f->bytes > (stages + 1) * (double)rf_node_bytes(node);
}

// ---- The stage that stores a node

static rf_stage *new_stage(planner *p, int level, const rf_shape *shape, const rf_form **index) {
    rf_stage *stage = rf_stage_new(p->algebra, level);
    for (int a = 0; a < shape->rank; a++)
        index[a] = rf_stage_add_axis(p->algebra, stage, shape->dim[a]);
    RF_PUSH(p->arena, p->stages, stage);
    return stage;
}

static void add_output(planner *p, rf_stage *stage, const rf_node *node, rf_term *value,
                       const rf_form *address) {
    rf_output output = {node, value, address, {node->position, RF_NO_STEP, RF_NO_STEP}};
    RF_PUSH(p->arena, stage->outputs, output);
    stage->sources |= facts_of(p, node)->sources;
}

// The lowest level that runs before everything that loads the node, leaving one term aside.
static int level_before(const facts *f, const rf_term *aside) {
    int level = f->least_level;
    for (int i = 0; i < f->terms.count; i++)
        if (f->terms.at[i] != aside && f->terms.at[i]->stage->level >= level)
            level = f->terms.at[i]->stage->level + 1;
    return level;
}

static bool has_room(const planner *p, const rf_stage *stage, const rf_node *node) {
    return !stage->sealed && stage->outputs.count < MOST_OUTPUTS && fits(p, stage, node, 1);
}

// A consumer's term that can store the node in passing.
static rf_term *term_in_passing(planner *p, const rf_node *node) {
    const facts *f = facts_of(p, node);
    for (int i = 0; i < f->terms.count; i++) {
        rf_term *term = f->terms.at[i];
        const rf_stage *stage = term->stage;
        if (!covers_once(term) || term->complexity || !has_room(p, stage, node) ||
            stage->level < level_before(f, term))
            continue;
        unsigned spare = spare_axes(term);
        if (needs_reduced_axes(node) ? can_reduce_in_line(p, term)
                                     : !spare || (spare == stage->reduced && !stage->piece))
            return term;
    }
    return NULL;
}

// Whether a stage's axes suit the node, and if so at which index. A PARTIAL's is over its input.
static bool suits(planner *p, const rf_stage *stage, const rf_node *node, const rf_form **index) {
    unsigned all = rf_stage_all(stage), kept = all & ~stage->reduced;
    if (node->kind != RF_NODE_PARTIAL && !needs_reduced_axes(node))
        return rf_stage_lay(p->algebra, stage, all, &node->shape, ~0U, index) ||
               (!stage->piece && rf_stage_lay(p->algebra, stage, kept, &node->shape, ~0U, index));
    const rf_shape *input = &node->inputs[0]->shape;
    if (!rf_stage_lay(p->algebra, stage, all, input, ~0U, index))
        return node->kind == RF_NODE_REDUCE &&
               rf_stage_lay(p->algebra, stage, kept, &node->shape, ~0U, index) &&
               can_reduce_over(p, stage, stage->reduced, node);
    unsigned reduced = 0;
    for (int a = 0; a < input->rank; a++) {
        if (!(node->as.reduction.axes >> a & 1)) continue;
        reduced |= index[a]->axes;
        index[a] = rf_form_constant(p->algebra, 0);
    }
    return can_reduce_over(p, stage, reduced, node);
}

// A stage that reads some of the same memory, or else a new one.
static rf_stage *stage_for(planner *p, const rf_node *node, const rf_form **index) {
    const facts *f = facts_of(p, node);
    int level = level_before(f, NULL);
    for (int i = p->stages.count - 1; i >= 0 && i >= p->stages.count - RECENT_STAGES; i--) {
        rf_stage *stage = p->stages.at[i];
        if (stage->level >= level && (stage->sources & f->sources) &&
            stage->leaves < MOST_LEAVES / 2 && stage->cost < RF_LOOP_COST &&
            has_room(p, stage, node) && suits(p, stage, node, index))
            return stage;
    }
    if (node->kind != RF_NODE_PARTIAL) return new_stage(p, level, &node->shape, index);
    rf_stage *stage = new_stage(p, level, &node->inputs[0]->shape, index);
    suits(p, stage, node, index);
    return stage;
}

static void store_partial(planner *p, const rf_node *node) {
    const rf_form *index[RF_MAX_RANK];
    rf_term *term = new_term(p, stage_for(p, node, index), node);
    for (int a = 0; a < node->inputs[0]->shape.rank; a++)
        term->axes |= (term->index[a] = index[a])->axes;
    add_output(p, term->stage, node, term, NULL);
    expand_reduction(p, term);
}

static void need_in_memory(planner *p, const rf_node *node, int level) {
    facts *f = facts_of(p, node);
    if (node->kind != RF_NODE_UNSET && f->least_level < level) f->least_level = level;
}

static void store_change(planner *p, const rf_node *node) {
    const rf_node *base = node->inputs[0], *value = node->inputs[node->input_count - 1];
    bool scatters = node->kind == RF_NODE_SCATTER;
    rf_shape shape = scatters ? rf_take_shape(&base->shape, &node->inputs[1]->shape, node->as.axis)
                              : node->as.window->shape;
    const rf_form *index[RF_MAX_RANK], *target[RF_MAX_RANK];
    rf_stage *stage = new_stage(p, level_before(facts_of(p, node), NULL), &shape, index);
    stage->sealed = true;
    if (scatters)
        through_indices(p, stage, node, index, true, target);
    else
        through_window(p, node->as.window, &base->shape, index, target);
    add_output(p, stage, node, broadcast_term(p, stage, value, shape.rank, index, true),
               address_of(p, node, target));
    need_in_memory(p, base, stage->level + 1);
    // A small value that may read the base is set aside first, so that the base need not be copied.
    if ((facts_of(p, value)->sources & source_bit(base)) && value->size < base->size / 2)
        need_in_memory(p, value, stage->level + 1);
}

static rf_term *store_elements(planner *p, const rf_node *node) {
    rf_term *term = term_in_passing(p, node);
    if (!term) {
        const rf_form *index[RF_MAX_RANK];
        rf_stage *stage = stage_for(p, node, index);
        term = term_at(p, stage, node, index, true);
    }
    add_output(p, term->stage, node, term, address_of(p, node, term->index));
    return term;
}

static void decide(planner *p, const rf_node *node) {
    const facts *f = facts_of(p, node);
    bool stored = should_store(p, node);
    const rf_term *computed = NULL;
    if (node->kind == RF_NODE_PARTIAL)
        store_partial(p, node);
    else if (node->kind == RF_NODE_UPDATE || node->kind == RF_NODE_SCATTER)
        store_change(p, node);
    else if (stored && node->kind != RF_NODE_STORED)
        computed = store_elements(p, node);
    for (int i = 0; i < f->terms.count; i++)
        (!stored || f->terms.at[i] == computed ? expand : load)(p, f->terms.at[i]);
}

rf_stages rf_partition(rf_algebra *algebra, const rf_order *order) {
    planner p = {
        algebra, algebra->arena, order, RF_NEW(algebra->arena, facts, (size_t)order->count), {0}};
    for (int i = 0; i < order->count; i++) gather_facts(&p, order->at[i].node);
    for (int i = order->count - 1; i >= 0; i--) decide(&p, order->at[i].node);

    // By falling level. Stages were made from last to first, which is also the best order for ties.
    rf_stages sorted = {0};
    for (int i = p.stages.count - 1; i >= 0; i--) {
        RF_PUSH(p.arena, sorted, p.stages.at[i]);
        int at = sorted.count - 1;
        for (; at > 0 && sorted.at[at - 1]->level < p.stages.at[i]->level; at--)
            sorted.at[at] = sorted.at[at - 1];
        sorted.at[at] = p.stages.at[i];
    }
    return sorted;
}
