// How a kernel's work is laid over a device's blocks, threads and lanes.
//
// A kernel's axes are flattened into two: kept and reduced. Whatever fixes the order of a reduction
// is chosen from those two extents and the kind of device alone.
#ifndef RF_GRAPH_SCHEDULE_H
#define RF_GRAPH_SCHEDULE_H

#include "device/device.h"

typedef struct {
    int64_t kept, reduced;
    bool columns; // The innermost axis is kept, so lanes run along the kept axis.

    // A matrix too large for a block to keep totals for whole rows of several components. Its rows
    // and its columns are both cut into pieces, so that one warp can reduce a tile both ways.
    bool tiled;
} rf_reduction_size;

// What a kernel does at each point.
typedef struct {
    int cost;              // Roughly, in additions.
    int narrowest, widest; // Bytes of an element in memory.
    bool complex, scatters;
    bool revisits;       // It passes over the reduced axis more than once.
    int64_t rows_walked; // See rf_stage.
    int bundled_bytes;   // Of a point, from arrays whose rows lie side by side.
    int64_t stencil_row; // The length of its rows, if it reads an array in several of them.

    // Of a map with several axes; see maps.c.
    int64_t row;
    bool divides;     // Laid along its points in order, its addresses would take quotients.
    int turned_bytes; // Of a point, in values that come from arrays that lie down its columns.
    bool overwrites;  // An output replaces an input, so no point may be computed twice.
    bool diverges_along_rows; // See sweeps.c.
} rf_workload;

enum {
    RF_LOOP_COST = 1000,    // A function costs at least this if it has a loop.
    RF_UNROLLED_COST = 400, // Above this, copies of the work cost more to compile than they gain.
    RF_CPU_RUN = 64, // A CPU adds this many chunks, then adds that to the total, to limit rounding.
    RF_BUNDLE = 4,   // Rows that lie side by side, and that a GPU's thread loads together.
    RF_TILE_COLUMNS = 256,
    RF_SWEEP_COLUMNS = 64, // The most that are walked one at a time; see sweeps.c.
    RF_SWEEP_SLOTS = 32 * (RF_SWEEP_COLUMNS + 1),
    RF_TURNED_SIDE = 32,  // The least of a map's tile. Below it, a cache serves a transposed read.
    RF_SHORT_ROW = 32,    // Below this, a CPU's lanes each reduce a row of their own.
    RF_TINY_REDUCTION = 8 // Up to this many elements are summed in line, in any kernel.
};

typedef struct {
    int lanes;                         // Consecutive elements in a chunk.
    int chunks;                        // That a thread handles at once.
    int64_t spacing;                   // In a GPU's map, from each of those to the next.
    int kept_threads, reduced_threads; // Their product is a block.
    bool on_chip; // The chunks cover the reduced axis, so values stay in registers between passes.
    bool short_rows; // A CPU's lanes run along the kept axis, though it is not the innermost.
    int64_t grain;   // On a CPU, the kept elements in a task.
    int64_t blocks;

    // If it walks rows, or sums columns in the same order. Rows are dealt to the pieces so many at
    // a time; or if `run` is 0, each piece lies together.
    int64_t pieces;
    int run;
    bool bundles; // See bundles.c.

    // If a map is laid out as a plane, whose `spacing` counts rows.
    int64_t columns;
    int side;    // Of its tiles, if it has any.
    int skewed;  // The chunks in a row of a CPU's tile, if they are shifted to be aligned.
    int band;    // The rows that are walked a column at a time, if any are.
    bool strips; // On a CPU, this needs no plane.
} rf_schedule;

static inline int64_t rf_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Of a CPU.
static inline int64_t rf_tiles_across(rf_schedule s) {
    return s.skewed ? rf_divide_up(s.columns + s.side, (int64_t)s.skewed * s.side)
                    : rf_divide_up(s.columns, s.side);
}

// The least power of two that is n or more, but no more than the limit.
int rf_power_for(int64_t n, int limit);

rf_reduction_size rf_reduction_size_of(const rf_shape *shape, unsigned axes);

bool rf_reduction_suits_tiles(const rf_target *target, rf_reduction_size size);

// Whether the pieces of these columns are summed in an order that suits a block that walks whole
// rows, which may reduce those as well.
bool rf_reduction_walks_rows(const rf_target *target, rf_reduction_size size);

// Whether such a walk takes several rows at once.
bool rf_rows_go_abreast(const rf_target *target, int64_t row_length);

// Whether a GPU reads rows that lie side by side where they are, if a point has so many bytes of
// those. `size` is of a reduction of the rows, or of their columns.
bool rf_reduction_suits_bundles(const rf_target *target, rf_reduction_size size, int bytes);

// The length of the pieces that a reduction is first cut into, or 0 if one kernel does it all.
int64_t rf_reduction_piece(const rf_target *target, rf_reduction_size size);

// An output so large will have left a CPU's caches before the next kernel reads it.
int64_t rf_uncached_bytes(const rf_target *target);

// The tasks among which a CPU deals the rows that so many values are added to: a power of two.
int rf_scatter_owners(const rf_target *target, int64_t count);

// A kernel that reduces nothing has columns, and a reduced extent of 1.
rf_schedule rf_schedule_for(const rf_target *target, rf_reduction_size size, int64_t piece,
                            rf_workload work);

#endif
