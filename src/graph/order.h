// The pending graph under some roots as a list, inputs first: what is planned, keyed and run.
#ifndef RF_GRAPH_ORDER_H
#define RF_GRAPH_ORDER_H

#include "graph/node.h"

typedef struct {
    rf_node *node;
    bool output;
    bool dies;  // Once the outputs are stored, nothing will refer to it.
    bool saves; // If the plan stores it on the way, it stays stored, for the record.
    int inside; // References to it from outputs and from nodes that die.
} rf_order_step;

// A node's `position` is its place in `at`.
typedef RF_LIST(rf_order_step) rf_order;

// The roots are its outputs. There is one order, which is good until the next call.
rf_status rf_order_of(int count, rf_node *const *roots, rf_order **out);

// Likewise, but it goes on under evicted nodes, by their recipes.
rf_status rf_order_through_evicted(int count, rf_node *const *roots, rf_order **out);

bool rf_order_has(const rf_order *order, rf_node_kind kind);
uint64_t rf_new_visit(void); // A value that no node's `visit` has.

// Sets `dies`, `saves` and `inside`, given the outputs.
void rf_order_find_deaths(rf_order *order);

static inline bool rf_step_stays(const rf_order_step *step) { return step->output || step->saves; }

// A stored node that dies and is alone in its buffer, which may then be overwritten.
bool rf_step_frees_buffer(const rf_order_step *step);

#endif
