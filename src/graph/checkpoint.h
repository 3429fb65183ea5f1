// Keeps the record's buffers within the tape budget, by evicting those that can be computed again.
#ifndef RF_GRAPH_CHECKPOINT_H
#define RF_GRAPH_CHECKPOINT_H

#include "graph/order.h"

void rf_checkpoint_set_budget(int64_t bytes); // 0 for the default.

// A traced node has been stored, or is no longer both stored and traced.
void rf_checkpoint_note(rf_node *node);
void rf_checkpoint_forget(rf_node *node);

// The order's outputs and saved steps are about to be stored: notes how long each value was needed.
void rf_checkpoint_note_uses(rf_order *order);

// Makes room for evaluating the order, or for one call, and spares what that reads.
void rf_checkpoint_thin(const rf_order *order);
void rf_checkpoint_thin_for_call(const rf_node *call);

// Frees a traced node's buffer, unless something else can see it.
void rf_checkpoint_evict(rf_node *node);

// Stores the order's evicted nodes again. That uses up the order.
rf_status rf_checkpoint_restore(const rf_order *order);

#endif
