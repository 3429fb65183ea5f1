#include "graph/layout.h"

#include <assert.h>
#include <inttypes.h>

#include "graph/schedule.h"

enum {
    // A GPU's limits hold on a CPU too, so that a kernel that works on one works on the other.
    MOST_BLOCK_THREADS = 1024,
    MOST_BLOCK_DEPTH = 64,
    MOST_BLOCKS_BEYOND_X = 65535,
    CPU_WARP = 32,

    BLOCK = 256,
    SPARSE_BLOCK = 64,    // Spreads a few long threads over more multiprocessors.
    BLOCKS_PER_UNIT = 32, // That a reduction aims for, so that the last wave is short.
    FEWEST_TRIPS = 32,    // Of a cheap reduction in each thread, to pay for adding up the block.
    MOST_TRIPS = 1024,    // To bound rounding error.
    CHEAP = 64,           // In additions, as is
    TASK = 1 << 18,       // the work that is worth handing to another core.
    MOST_TASKS = 8192,
    TOGETHER = 4,
    SHORT_THREAD = 300,      // In additions.
    MOST_LOADS = 64,         // Of threads that run in step.
    RESIDENT_THREADS = 2048, // On a multiprocessor.
    WIDE_BLOCK = 128,
    NARROW_LIMIT = 1 << 29 // Leaves room in 32 bits for a last, ragged tile.
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t volume(const int64_t extents[3]) { return extents[0] * extents[1] * extents[2]; }

// ---- Blocks

static rf_status check_block(const rf_func *kernel, const int block[3], const rf_target *target) {
    int limit = target->vector_bytes ? MOST_BLOCK_THREADS : target->block_threads;
    if ((double)block[0] * block[1] * block[2] > limit || block[2] > MOST_BLOCK_DEPTH)
        return rf_fail(RF_ERR_ARGUMENT,
                       "%s cannot run in blocks of %d x %d x %d threads: a block holds at most %d, "
                       "and at most %d along its third axis",
                       kernel->name, block[0], block[1], block[2], limit, MOST_BLOCK_DEPTH);
    int64_t shared = rf_shared_bytes(kernel);
    if (target->shared_bytes && shared > target->shared_bytes)
        return rf_fail(RF_ERR_ARGUMENT,
                       "%s has %" PRId64 " bytes of shared memory, but this device gives a block "
                       "at most %d",
                       kernel->name, shared, target->shared_bytes);
    return RF_OK;
}

rf_status rf_check_whole_warps(const rf_func *kernel, const rf_mapping *m) {
    if (!m->ragged && m->block[0] * m->block[1] * m->block[2] % m->warp == 0) return RF_OK;
    return rf_fail(RF_ERR_ARGUMENT,
                   "%s works on tiles, which take whole warps; give it a .block whose threads are "
                   "a multiple of %d",
                   kernel->name, m->warp);
}

// How many of the grid's threads each of a GPU's is to run in step, if Rafter chooses the blocks.
// Pairs would be parted, and have more bytes in flight as it is.
static int choose_together(const rf_grid_kernel *kernel, const rf_kernel_traits *traits,
                           double threads, const rf_target *target) {
    if (target->vector_bytes || target->checks || kernel->injection || traits->sees_blocks ||
        !traits->straightens || traits->has_pairs || traits->cost > SHORT_THREAD)
        return 1;
    int together = TOGETHER;
    while (together > 1 && (together * traits->loads > MOST_LOADS ||
                            threads < (double)together * target->units * RESIDENT_THREADS))
        together /= 2;
    return together;
}

// `width` along x, so that accesses coalesce; then the other axes, so that neighbours share a
// cache; then x again. One size serves every line of threads, to spare compilations.
static void choose_block(const int64_t threads[3], int size, int width, rf_mapping *m) {
    m->block[0] = rf_power_for(threads[0], width);
    m->block[1] = rf_power_for(threads[1], size / m->block[0]);
    int room = size / m->block[0] / m->block[1];
    m->block[2] = rf_power_for(threads[2], (int)least(room, MOST_BLOCK_DEPTH));
    room = size / m->block[1] / m->block[2];
    m->block[0] = m->rank == 1 && threads[0] > 1 ? size : rf_power_for(threads[0], room);
}

static rf_status count_blocks(const rf_func *kernel, const int64_t threads[3], rf_layout *l) {
    double total = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t block = l->mapping.block[axis];
        l->measures[RF_MEASURE_BLOCKS][axis] = threads[axis] / block + (threads[axis] % block != 0);
        total *= (double)l->measures[RF_MEASURE_BLOCKS][axis];
    }
    if (total > INT32_MAX)
        return rf_fail(RF_ERR_ARGUMENT,
                       "%s cannot run in %" PRId64 " x %" PRId64 " x %" PRId64
                       " threads: a grid has at most %d blocks",
                       kernel->name, threads[0], threads[1], threads[2], INT32_MAX);
    for (int axis = 0; axis < 3 && total > 0; axis++)
        l->measures[RF_MEASURE_THREADS][axis] =
            l->mapping.ragged ? threads[axis]
                              : l->measures[RF_MEASURE_BLOCKS][axis] * l->mapping.block[axis];
    return RF_OK;
}

// ---- Tiles

// Each tile takes about `wanted` steps, and whole rows before it takes several.
static void cut_tiles(rf_layout *l, rf_measure units, const int step[3], int64_t wanted) {
    for (int axis = 0; axis < 3; axis++) {
        int64_t steps = rf_divide_up(l->measures[units][axis], step[axis]);
        assert(steps > 0 && wanted > 0);
        int64_t taken = rf_divide_up(steps, rf_divide_up(steps, wanted)); // Evenly.
        l->measures[RF_MEASURE_TILES][axis] = rf_divide_up(steps, taken);
        l->measures[RF_MEASURE_SPAN][axis] = taken * step[axis];
        wanted = greatest(wanted / steps, 1);
    }
}

// Neighbouring rows, if a warp lies within one, since a stencil's threads then share their loads.
static void group_threads(rf_layout *l, int together) {
    rf_mapping *m = &l->mapping;
    const int64_t *blocks = l->measures[RF_MEASURE_BLOCKS];
    int along = blocks[1] >= together ? 1 : blocks[0] >= together ? 0 : 2;
    if (blocks[along] < together) return;
    m->together = together;
    m->along = along;
    m->apart = along && m->block[0] >= m->warp ? 1 : m->block[along];
}

// A thread adds up its trips in the same order as it would singly.
static void group_trips(rf_layout *l, int together) {
    rf_mapping *m = &l->mapping;
    const int64_t *span = l->measures[RF_MEASURE_SPAN];
    int along = 0;
    while (along < 2 && span[along] == m->block[along]) along++;
    if (span[along] < (int64_t)together * m->block[along]) return;
    m->together = together;
    m->along = along;
    m->apart = m->block[along];
}

static void lay_over_gpu(rf_layout *l, const rf_kernel_traits *traits, const rf_target *target,
                         bool reduces, int together) {
    rf_mapping *m = &l->mapping;
    int64_t blocks = volume(l->measures[RF_MEASURE_BLOCKS]), trips = 1;
    m->raw_fails = target->checks;
    m->pairs = !target->checks;
    m->tiled = reduces && m->ragged && !traits->sees_blocks && !target->checks;
    if (m->tiled)
        trips = least(greatest(rf_divide_up(blocks, (int64_t)target->units * BLOCKS_PER_UNIT),
                               traits->cost < CHEAP ? FEWEST_TRIPS : 1),
                      MOST_TRIPS);
    if (together > 1 && !reduces) group_threads(l, together);
    int step[3] = {m->block[0], m->block[1], m->block[2]};
    step[m->along] *= m->together;
    cut_tiles(l, RF_MEASURE_THREADS, step, trips);
    if (together > 1 && reduces) group_trips(l, together);
    const int64_t *tiles = l->measures[RF_MEASURE_TILES];
    m->flat = tiles[1] > MOST_BLOCKS_BEYOND_X || tiles[2] > MOST_BLOCKS_BEYOND_X;
    for (int axis = 0; axis < 3; axis++) l->launch.threads[axis] = m->block[axis];
}

// Several registers at once give a core independent chains; a loop's latency needs the most.
static int choose_lanes(const rf_layout *l, const rf_kernel_traits *traits, int vector_bytes) {
    if (traits->uses_warps) return CPU_WARP;
    // Lanes in step would wait for ever on a lock that one of them holds.
    if (traits->may_spin || traits->prints) return 1;
    int64_t row = traits->sees_blocks ? l->mapping.block[0] : l->measures[RF_MEASURE_THREADS][0];
    int one = vector_bytes / traits->widest;
    int most = one * (traits->loops && vector_bytes >= 64 ? 4 : 2);
    if (traits->sees_blocks) return row < 4 ? 1 : rf_power_for(row, most);
    // A few long threads do better on a core each.
    if (traits->loops && volume(l->measures[RF_MEASURE_THREADS]) <= 2 * (int64_t)most) return 1;
    return row < 4 ? 1 : row <= one ? one : most;
}

static void lay_over_cpu(rf_layout *l, const rf_kernel_traits *traits, const rf_target *target) {
    rf_mapping *m = &l->mapping;
    m->flat = true;
    m->lanes = choose_lanes(l, traits, target->vector_bytes);
    int64_t step_threads = traits->sees_blocks ? m->block[0] * m->block[1] * m->block[2] : m->lanes;
    int64_t steps = rf_divide_up(volume(l->measures[RF_MEASURE_THREADS]), step_threads);
    int64_t wanted = greatest(rf_divide_up(TASK, traits->cost * step_threads), steps / MOST_TASKS);
    if (traits->prints) wanted = volume(l->measures[RF_MEASURE_THREADS]); // In order, then.
    cut_tiles(l, traits->sees_blocks ? RF_MEASURE_BLOCKS : RF_MEASURE_THREADS,
              (int[]){traits->sees_blocks ? 1 : m->lanes, 1, 1}, wanted);
    for (int axis = 0; axis < 3; axis++) {
        l->launch.threads[axis] = 1;
        if (!traits->sees_blocks) m->block[axis] = 1;
    }
}

rf_status rf_lay_out(const rf_grid_kernel *kernel, const rf_kernel_traits *traits,
                     const rf_thread_grid *grid, const rf_target *target, rf_layout *out) {
    bool on_cpu = target->vector_bytes,
         chosen = !grid->block[0] && !grid->block[1] && !grid->block[2];
    *out = (rf_layout){
        .mapping = {
            .rank = 1, .warp = on_cpu ? CPU_WARP : target->warp, .together = 1, .ragged = chosen}};
    rf_mapping *m = &out->mapping;
    m->tensor_cores = target->tensor_cores;
    double threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        m->block[axis] = (int)greatest(grid->block[axis], 1);
        if (grid->threads[axis] > 1 || m->block[axis] > 1) m->rank = axis + 1;
        m->wide |= grid->threads[axis] > NARROW_LIMIT;
        threads *= (double)grid->threads[axis];
    }
    bool sparse = traits->loops && !traits->sees_blocks && threads < BLOCK * target->units;
    bool reduces = kernel->func->result_count > 0;
    int together = chosen ? choose_together(kernel, traits, threads, target) : 1;
    if (chosen)
        choose_block(grid->threads, sparse ? SPARSE_BLOCK : BLOCK,
                     together > 1 && !reduces ? WIDE_BLOCK : m->warp, m);
    RF_TRY(check_block(kernel->func, m->block, target));
    RF_TRY(count_blocks(kernel->func, grid->threads, out));
    if (threads == 0) return RF_OK;

    if (on_cpu)
        lay_over_cpu(out, traits, target);
    else
        lay_over_gpu(out, traits, target, reduces, together);
    const int64_t *tiles = out->measures[RF_MEASURE_TILES];
    for (int axis = 0; axis < 3; axis++)
        out->launch.blocks[axis] = !m->flat ? tiles[axis] : axis ? 1 : volume(tiles);
    out->partials = volume(tiles);
    if (rf_totals_by_thread(traits, m))
        out->partials *= (int64_t)m->block[0] * m->block[1] * m->block[2];
    return RF_OK;
}

rf_func *rf_kernel_for_target(rf_arena *arena, const rf_grid_kernel *kernel,
                              const rf_thread_grid *grid, const rf_target *target) {
    rf_kernel_traits traits = rf_traits_of(arena, kernel->func);
    rf_layout layout;
    rf_status status = rf_lay_out(kernel, &traits, grid, target, &layout);
    if (status != RF_OK) rf_abandon(status);
    const bool *none = RF_NEW(arena, bool, (size_t)kernel->func->body.params.count);
    return rf_shape_kernel(arena, kernel, &layout.mapping, none);
}
