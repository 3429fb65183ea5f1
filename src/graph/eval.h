// Computes pending nodes.
#ifndef RF_GRAPH_EVAL_H
#define RF_GRAPH_EVAL_H

#include "graph/node.h"

// Starts the work that stores these nodes, which are on one device. After a failure they are still
// pending, unless inputs had been overwritten by then: in that case they are lost.
rf_status rf_evaluate(int count, rf_node *const *nodes);

// The same on any devices: each one's nodes are planned together. The list is reordered.
rf_status rf_evaluate_anywhere(int count, rf_node **nodes);

// Stores the node, waits, and copies out its bytes.
rf_status rf_node_read(rf_node *node, void *data);

// A stored node's bytes in a new buffer, which the caller releases.
rf_status rf_node_duplicate(const rf_node *node, rf_span *out);

// Moves a result that was written to host memory onto its device, where kernels read it quickly.
rf_status rf_node_unmap(rf_node *node);

#endif
