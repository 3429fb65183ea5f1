// When values are computed without being asked for, so that pending work stays bounded.
// These decisions depend on the program alone, never on free memory or on other threads.
#ifndef RF_GRAPH_FLUSH_H
#define RF_GRAPH_FLUSH_H

#include "graph/node.h"

// A new node: evaluates it if its graph has outgrown what one plan should hold.
rf_status rf_flush_if_huge(rf_node *node);

// A handle now holds the node; `lasting` if it was assigned there or kept past a scope.
void rf_flush_tend(rf_node *node, bool lasting);
void rf_flush_forget(rf_node *node);

// At the end of a scope, or of another call that may have dropped values: computes this thread's
// lasting values once their graphs are long, and values that alone keep much of their inputs in
// memory. A failure is left for whoever reads the value.
void rf_flush(bool at_scope_end);

#endif
