// A plan: the launches that evaluate one order (see order.h), worked out once and then replayed.
// It refers to values by their positions in the order, and holds no node or buffer.
#ifndef RF_GRAPH_PLAN_H
#define RF_GRAPH_PLAN_H

#include "graph/order.h"

enum { RF_NO_STEP = -1 };

typedef struct {
    int step;
    bool record; // The step's fault record, rather than its value.
} rf_bound_step;

// A kernel argument that is one part of a FILL's number.
typedef struct {
    int param, step, part;
} rf_patch;

// Where a launch's output goes.
typedef struct {
    int step;
    int reuses; // A dead value whose buffer it takes over, or RF_NO_STEP.
    int copies; // A value that a new buffer starts as a copy of, or RF_NO_STEP.
} rf_placement;

typedef struct {
    rf_kernel *kernel;
    rf_launch shape; // Its globals and params are filled in for each run.
    RF_LIST(rf_bound_step) globals;
    RF_LIST(uint64_t) params;
    RF_LIST(rf_patch) patches;
    bool reverses; // Its first param is its direction (see device/direction.h).
    RF_LIST(rf_placement) outputs;
    RF_LIST(int) finished; // Temporaries that no later launch reads.
} rf_planned_launch;

typedef struct {
    RF_LIST(rf_planned_launch) launches;
    int runs_before_chains; // It is then made again, with chains (see chain/chain.h). 0 for never.
} rf_plan;

// From the cache, or made and compiled now. The order's deaths are known. Good until the next call.
rf_status rf_plan_for(const rf_order *order, rf_plan **out);

// Kernels are shaped by a stored input's offset modulo this many bytes.
enum { RF_ALIGNMENT = RF_BUFFER_ALIGNMENT };

// The input of a sum or difference that is a product to be fused into it, or RF_NO_STEP.
int rf_fused_product(const rf_node *node);

// The operation, if the node maps nothing but a floating sum, difference or product.
rf_op rf_plain_op(const rf_node *node);

#endif
