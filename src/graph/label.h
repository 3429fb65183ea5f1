// What a profile calls a fused kernel.
#ifndef RF_GRAPH_LABEL_H
#define RF_GRAPH_LABEL_H

#include "device/watch.h"
#include "graph/stage.h"

// Its name lists the public calls that it does the work of, as in "mul, tanh; derivative of sum",
// after the count of a chain's stages. Its caller is the latest of them, and its function is left
// NULL. For jobs (see arena.h).
rf_subject rf_label_stages(rf_arena *arena, int count, rf_stage *const *stages);

#endif
