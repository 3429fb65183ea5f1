#include "graph/flush.h"

#include "graph/eval.h"
#include "graph/order.h"
#include "graph/record.h"

enum {
    LONG_GRAPH = 96, // Nodes. Twice this in mid-scope, so that flushes prefer the ends of scopes.
    HUGE_GRAPH = 1024,
    PIN_LIMIT = 64 << 20,
    MOST_TOGETHER = 32,
    MOST_EXAMINED = 64 // Of the tended nodes, in one call, so that a call takes bounded time.
};

static rf_link tended = {&tended, &tended};
static _Thread_local bool this_thread; // Only its address matters.
static _Thread_local int longest;      // The greatest weight tended since the last long flush.

// Replaces a node's weight by an exact count, if it seems to be over the limit.
static bool outweighs(rf_node *node, int limit) {
    rf_order *order;
    if (node->weight <= limit) return false;
    if (rf_order_of(1, &node, &order) != RF_OK) return true;
    node->weight = 0;
    node->oldest = UINT64_MAX;
    for (int i = 0; i < order->count; i++) {
        const rf_node *under = order->at[i].node;
        node->weight += rf_node_is_pending(under);
        if (rf_node_is_pending(under) && under->made < node->oldest) node->oldest = under->made;
    }
    return node->weight > limit;
}

// Counting takes time, so a graph that only seems huge is counted now and then.
rf_status rf_flush_if_huge(rf_node *node) {
    static _Thread_local int seemed_huge;
    if (node->weight <= HUGE_GRAPH || ++seemed_huge < HUGE_GRAPH / 4) return RF_OK;
    seemed_huge = 0;
    return outweighs(node, HUGE_GRAPH) ? rf_evaluate(1, &node) : RF_OK;
}

void rf_flush_forget(rf_node *node) { rf_ring_remove(&node->tended.link); }

// The record holds what a traced node is made from in any case.
static bool may_pin(const rf_node *node) {
    return !rf_node_is_traced(node) && node->pinned_bytes - rf_node_bytes(node) > PIN_LIMIT;
}

void rf_flush_tend(rf_node *node, bool lasting) {
    if (!rf_node_is_pending(node) || !(lasting || may_pin(node))) return;
    if (lasting && outweighs(node, LONG_GRAPH) && node->weight > longest) longest = node->weight;
    rf_flush_forget(node);
    node->tended.thread = &this_thread;
    rf_ring_append(&tended, &node->tended.link);
}

// The newest tended nodes of this thread and of one device that pass a test. They are retained.
static int gather(bool (*wanted)(const rf_node *), rf_node **found) {
    int count = 0, examined = 0;
    for (rf_link *link = tended.previous;
         link != &tended && count < MOST_TOGETHER && examined++ < MOST_EXAMINED;
         link = link->previous) {
        rf_node *node = RF_OWNER(link, rf_node, tended.link);
        if (node->tended.thread == &this_thread && wanted(node) &&
            (!count || node->device == found[0]->device))
            found[count++] = rf_node_retain(node);
    }
    return count;
}

static void evaluate_quietly(int count, rf_node *const *nodes) {
    if (rf_evaluate(count, nodes) == RF_OK) return;
    rf_failure_forget();
    for (int i = 0; i < count; i++) rf_flush_forget(nodes[i]);
}

static bool frees_much(int count, rf_node *const *nodes) {
    rf_order *order;
    if (rf_order_of(count, nodes, &order) != RF_OK) return false;
    rf_order_find_deaths(order);
    double freed = 0;
    for (int i = 0; i < order->count; i++) {
        const rf_step *step = &order->at[i];
        if (rf_step_frees_buffer(step)) freed += (double)step->node->pinned_bytes;
        if (step->output && rf_node_is_pending(step->node))
            freed -= (double)rf_node_bytes(step->node);
    }
    return freed > PIN_LIMIT;
}

// Coupled variables share their history, so they are computed together.
static bool is_long(const rf_node *node) {
    return node->weight > LONG_GRAPH / (node->variable ? 4 : 1);
}

void rf_flush(bool at_scope_end) {
    rf_node *nodes[MOST_TOGETHER];
    rf_record_drop_unwatched();
    if (longest > (at_scope_end ? LONG_GRAPH : 2 * LONG_GRAPH)) {
        longest = 0;
        int count = gather(is_long, nodes);
        if (count) evaluate_quietly(count, nodes);
        for (int i = 0; i < count; i++) rf_node_release(nodes[i]);
    }
    int count = gather(may_pin, nodes);
    if (count && frees_much(count, nodes))
        evaluate_quietly(count, nodes);
    else if (count > 1 && frees_much(1, nodes))
        evaluate_quietly(1, nodes);
    for (int i = 0; i < count; i++) rf_node_release(nodes[i]);
}
