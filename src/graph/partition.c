// Which nodes are stored. Memory traffic dominates, so only those where that saves work.
#include "base/shape.h"
#include "graph/planner.h"

enum {
    MOST_COMPLEXITY = 32,
    CHEAP = 6,            // As little as a load costs.
    DEAR = 20,            // Too much to repeat along a broadcast.
    COSTLY = 60,          // More than a store and a load cost.
    LARGE_STAGE = 1 << 16 // Points that take longer than a launch.
};

static bool always_in_memory(const rf_node *node) {
    return node->kind == RF_NODE_STORED || node->kind == RF_NODE_PARTIAL ||
           node->kind == RF_NODE_UPDATE || node->kind == RF_NODE_SCATTER;
}

static bool only_moves(const rf_node *node) {
    return node->kind == RF_NODE_VIEW || node->kind == RF_NODE_RESHAPE;
}

static void find_stem(rf_planner *p, const rf_node *node) {
    rf_facts *f = rf_facts_of(p, node);
    const rf_node *array = NULL;
    f->stem = node;
    for (int k = 0; k < node->input_count; k++) {
        if (node->inputs[k]->size == 1) continue;
        if (array) return;
        array = node->inputs[k];
    }
    if (node->kind != RF_NODE_MAP || !array || array->size != node->size) return;
    f->stem = rf_facts_of(p, array)->stem;
    f->cost_from_stem = rf_facts_of(p, array)->cost_from_stem + f->own_cost;
}

static void gather_facts(rf_planner *p, const rf_node *node) {
    rf_facts *f = rf_facts_of(p, node);
    double repeats = node->kind == RF_NODE_REDUCE ? rf_inputs_per_term(node) : 1;
    f->cost = f->own_cost =
        node->kind == RF_NODE_MAP ? rf_func_cost(node->as.map) : node->kind == RF_NODE_REDUCE;
    if (always_in_memory(node) || node->kind == RF_NODE_IOTA) f->sources = rf_source_bit(node);
    for (int k = 0; k < node->input_count; k++) {
        const rf_facts *input = rf_facts_of(p, node->inputs[k]);
        f->sources |= input->sources;
        f->cost += repeats * input->cost;
        f->loads += repeats * input->loads;
        f->bytes += input->bytes;
        f->reduces |= input->reduces;
    }
    // A long reduction is never repeated, so what lies above it sees only its result.
    if (always_in_memory(node) || rf_needs_reduced_axes(node))
        *f = (rf_facts){.own_cost = f->own_cost,
                        .loads = 1,
                        .bytes = (double)rf_node_bytes(node),
                        .reduces = node->kind == RF_NODE_REDUCE,
                        .sources = f->sources};
    find_stem(p, node);
}

// A shared value just under it is better stored in its place.
static bool yields_to_stem(const rf_node *node, const rf_facts *f) {
    return f->stem != node && f->stem->consumers > 1 && f->cost_from_stem <= CHEAP / 2;
}

// Read at several offsets, it is still not worth storing if it costs little more than a load.
static bool cheap_to_repeat(const rf_node *node, const rf_facts *f) {
    return (f->cost <= CHEAP && f->loads <= 1) || yields_to_stem(node, f);
}

static bool is_transposed(const rf_node *node) {
    if (node->kind != RF_NODE_VIEW || node->size < LARGE_STAGE ||
        node->size > node->inputs[0]->size)
        return false;
    struct rf_window_axis inner = node->as.window->axis[node->inputs[0]->shape.rank - 1];
    int last = node->shape.rank - 1;
    return inner.step == 1 && inner.from != last && node->shape.dim[inner.from] >= RF_TURNED_SIDE &&
           node->shape.dim[last] >= RF_TURNED_SIDE;
}

// Whether the reduction can read the node's rows in place, should they be transposed.
static bool takes_bundles(const rf_planner *p, const rf_node *reduction) {
    const rf_node *x = reduction->inputs[0];
    unsigned axes = reduction->as.reduction.axes, last = 1U << (x->shape.rank - 1);
    int bytes = 0;
    for (int i = 0; i < p->order->count; i++) {
        const rf_node *other = p->order->at[i].node;
        if (other->size == x->size && is_transposed(other))
            bytes += (int)rf_dtype_size(other->type);
    }
    rf_reduction_size size = rf_reduction_size_of(&x->shape, axes);
    size.tiled = reduction->as.reduction.tiled;
    return (axes == last || axes == last - 1) &&
           rf_reduction_suits_bundles(&x->device->target, size, bytes);
}

static bool comes_in_bundles(const rf_node *view) {
    const rf_node *source = view->inputs[0];
    int last = source->shape.rank - 1;
    struct rf_window_axis inner = view->as.window->axis[last];
    int64_t size = (int64_t)rf_dtype_size(source->type);
    return source->kind == RF_NODE_STORED && size >= 4 && inner.from == view->shape.rank - 2 &&
           !inner.wraps &&
           (inner.start | source->shape.dim[last] | view->shape.dim[inner.from] |
            source->as.stored.span.offset / size) %
                   RF_BUNDLE ==
               0;
}

// The order of a sum does not depend on strides, so but for bundles a reduction would read a
// transposed array a transfer for each element. A copy, which a map turns in tiles, costs less.
static void find_turned(rf_planner *p, const rf_node *node) {
    rf_facts *f = rf_facts_of(p, node);
    bool reduces = node->kind == RF_NODE_PARTIAL || rf_needs_reduced_axes(node);
    bool passes_on =
        f->under_reduction && (node->kind == RF_NODE_MAP || node->kind == RF_NODE_RESHAPE);
    for (int k = 0; k < node->input_count; k++) {
        const rf_node *input = node->inputs[k];
        if (!reduces && !(passes_on && input->size == node->size)) continue;
        rf_facts_of(p, input)->under_reduction = true;
        rf_facts_of(p, input)->unbundled |=
            reduces ? input->size < LARGE_STAGE || !takes_bundles(p, node)
                    : f->unbundled || !rf_shape_equal(&input->shape, &node->shape);
    }
    int64_t memory = node->device->memory;
    f->turned_first = f->under_reduction && is_transposed(node) &&
                      (f->unbundled || !comes_in_bundles(node)) &&
                      (!memory || rf_node_bytes(node) <= memory / 8);
}

// Whether computing the node in line would repeat work in the term's stage, or overfill it.
static bool burdens_stage(rf_planner *p, const rf_term *term) {
    const rf_node *node = term->node;
    const rf_facts *f = rf_facts_of(p, node);
    int copies = 0;
    double points = 0;
    for (int i = 0; i < f->terms.count; i++) {
        if (f->terms.at[i]->stage != term->stage) continue;
        copies++;
        points += (double)rf_stage_points(term->stage, f->terms.at[i]->axes);
    }
    if (term->complexity > MOST_COMPLEXITY || !rf_stage_fits(p, term->stage, node, copies))
        return true;
    if (rf_needs_reduced_axes(node)) return copies > 1 || !rf_can_reduce_in_line(p, term);
    if (only_moves(node)) return false;
    if (points > 1.5 * (double)node->size) return !cheap_to_repeat(node, f);
    int64_t all = rf_stage_points(term->stage, rf_stage_all(term->stage));
    return !f->reduces && f->cost > DEAR && all >= LARGE_STAGE && all / 4 >= node->size;
}

static bool should_store(rf_planner *p, const rf_node *node) {
    const rf_facts *f = rf_facts_of(p, node);
    if (p->order->at[node->position].output || f->needed_by.count || node->laid_out ||
        f->turned_first || always_in_memory(node))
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
    if (stages < 2 || only_moves(node)) return false;
    if (yields_to_stem(node, f) && rf_node_bytes(f->stem) <= rf_node_bytes(node)) return false;
    return rf_needs_reduced_axes(node) || f->cost > COSTLY ||
           (stages - 1) * f->bytes > (stages + 1) * (double)rf_node_bytes(node);
}

static void decide(rf_planner *p, const rf_node *node) {
    find_turned(p, node);
    const rf_facts *f = rf_facts_of(p, node);
    bool stored = should_store(p, node);
    const rf_term *computed = stored && node->kind != RF_NODE_STORED ? rf_host(p, node) : NULL;
    for (int i = 0; i < f->terms.count; i++)
        (!stored || f->terms.at[i] == computed ? rf_term_expand : rf_term_load)(p, f->terms.at[i]);
}

rf_stages rf_partition(rf_algebra *algebra, const rf_order *order) {
    rf_planner p = {.algebra = algebra,
                    .arena = algebra->arena,
                    .order = order,
                    .facts = RF_NEW(algebra->arena, rf_facts, (size_t)order->count)};
    for (int i = 0; i < order->count; i++) gather_facts(&p, order->at[i].node);
    for (int i = order->count - 1; i >= 0; i--) decide(&p, order->at[i].node);
    return rf_finish_stages(&p);
}
