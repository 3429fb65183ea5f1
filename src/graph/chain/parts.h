// The parts of chain.h: whether stages are a chain (trace.c), its tile (tile.c), which chains pay
// (choose.c), and the kernel (kernel.c), whose tile is in registers (gpu.c) or in a cache (cpu.c).
#ifndef RF_GRAPH_CHAIN_PARTS_H
#define RF_GRAPH_CHAIN_PARTS_H

#include "graph/chain/chain.h"
#include "graph/generate.h"

enum { RF_MOST_PATCH = 16 }; // Points.

// ---- trace.c

// All but its tile; NULL if they are no chain. What is stored is what `is_needed`, by position.
rf_chain *rf_trace_chain(rf_algebra *algebra, int count, rf_stage *const *stages,
                         const bool *is_needed);

// ---- tile.c

bool rf_choose_tile(rf_chain *chain);           // False if none fits the device.
double rf_tile_overwork(const rf_chain *chain); // The points of all tiles, over the grid's.
int64_t rf_tiles_along(const rf_chain *chain, int axis);
int rf_patch_points(const rf_chain *chain);
int rf_tile_threads(const rf_chain *chain);

// A patch's points, and a block's threads, are numbered in row-major order.
void rf_patch_place(const rf_chain *chain, int point, int *place);

// Where a tap leads from a point of a thread's patch.
typedef struct {
    int thread; // Counted from this one, modulo the block.
    int point;
} rf_neighbour;
rf_neighbour rf_neighbour_of(const rf_chain *chain, const rf_tap *tap, int point);

// A bit for each point of the field's patch that another thread reads in the step.
uint32_t rf_points_lent(const rf_chain *chain, const rf_chain_step *step, const rf_field *field);

// ---- kernel.c

typedef struct {
    rf_generator g;
    const rf_chain *chain;
    rf_instr *origin[RF_MAX_RANK]; // Of the block's tile, within its halo.
    rf_dict loads;                 // From small arrays, that are still in scope.
} rf_chain_kernel;

// A place is counted from the corner of the tile's halo. These give where that is on the grid, and
// whether it is this tile's to store.
rf_instr *rf_chain_coordinate(rf_chain_kernel *k, int axis, rf_instr *place);
rf_instr *rf_chain_owns(rf_chain_kernel *k, const rf_field *field, int axis, rf_instr *place);

// Of the element at the coordinates, or of the nearest that starts a run of `lanes` in its row.
rf_instr *rf_field_index(rf_chain_kernel *k, const rf_field *field, rf_instr *const *at, int lanes);

// With a vector of indices, it gathers.
rf_number rf_chain_load(rf_chain_kernel *k, const rf_node *node, rf_instr *index);

// The step's outputs at the coordinates. It is given the value of each tap, and then of its base.
void rf_chain_compute(rf_chain_kernel *k, const rf_chain_step *step, rf_instr *const *at,
                      const rf_number *given, rf_number *outputs);

// ---- gpu.c, cpu.c

void rf_build_chain_for_gpu(rf_chain_kernel *k);
void rf_build_chain_for_cpu(rf_chain_kernel *k);

#endif
