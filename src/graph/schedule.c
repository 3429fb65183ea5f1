#include "graph/schedule.h"

enum {
    BLOCK = 256, // Threads in a GPU block, unless one row needs more.
    MOST_ROW_THREADS = 512,
    ACCESS_BYTES = 16, // The widest that a GPU thread has.
    REDUCTION_LANES = 4,
    CHUNKS_IN_FLIGHT = 4, // Enough loads of four lanes to hide the latency of memory.
    // Elements of a row in each thread: as a rule, and at most. Each is an eighth over a power of
    // two, so that a row just over one does not leave half of its threads idle.
    ROW_SHARE = 18,
    MOST_ON_CHIP = 36,
    BLOCKS_PER_UNIT = 32, // That a split reduction aims for, so that the last wave is short.
    LONGEST_CHAIN = 4096, // Of additions into one accumulator, to bound rounding error.
    MOST_PIECES = 32768,
    WIDE = 1024,
    // Elements from which a narrower matrix is walked too: on a CPU, and for each multiprocessor.
    WALKED = 1 << 16,
    FEWEST_TOTALS = 3072, // Of columns, that a multiprocessor keeps so as to have loads in flight.
    BUNDLED_BYTES = 128 << 10, // Half of the registers that a block can have.
    NARROW = 8, // Threads across the columns, where whole warps would leave a GPU nearly idle.
    TILE_ROWS = 128,
    MOST_TILES_DOWN = 128, // So that the pieces of all pairs take room in proportion to the bodies.
    STENCIL_ROWS = 2,
    SHORT_ROW = 32,
    LONG_ROW_BYTES = 1 << 20, // A few of these, with what is written meanwhile, fill a GPU's cache.
    CPU_LONG_ROW_BYTES = 1 << 18, // Likewise for a core's.
    SWEEP_SHARE =
        1 << 14, // Points for each multiprocessor, that make up for a sweep's long blocks.
    MANY_POINTS = 1 << 22,
    PAGE_BYTES = 4096,
    LARGE_SIDE = 64,
    TASK = 1 << 15, // Cheap elements that make a CPU task worth handing to another core.
    FEW_TASKS = 16,
    MANY_TASKS = 256,
    CHEAP = 8
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t round_up(int64_t a, int64_t multiple) {
    return rf_divide_up(a, multiple) * multiple;
}

int rf_power_for(int64_t n, int limit) {
    int power = 1;
    while (power < n && power < limit) power *= 2;
    return power;
}

static int dividing_lanes(int64_t extent, int lanes) { return (int)least(extent & -extent, lanes); }

static int row_threads(const rf_target *target) {
    return target->block_threads < MOST_ROW_THREADS ? BLOCK : MOST_ROW_THREADS;
}

// The longest that a block holds with so many elements in each thread.
static int64_t row_on_chip(const rf_target *target, int each) {
    return (int64_t)row_threads(target) * each;
}

rf_reduction_size rf_reduction_size_of(const rf_shape *shape, unsigned axes) {
    rf_reduction_size size = {.kept = 1, .reduced = 1, .columns = true};
    for (int a = 0; a < shape->rank; a++) {
        bool reduced = axes >> a & 1;
        *(reduced ? &size.reduced : &size.kept) *= shape->dim[a];
        if (shape->dim[a] > 1) size.columns = !reduced;
    }
    return size;
}

bool rf_reduction_suits_tiles(const rf_target *target, rf_reduction_size size) {
    return !target->vector_bytes && least(size.kept, size.reduced) >= WIDE &&
           greatest(size.kept, size.reduced) <= (int64_t)TILE_ROWS * MOST_PIECES;
}

bool rf_rows_go_abreast(const rf_target *target, int64_t row_length) {
    return row_length < (target->vector_bytes ? RF_SHORT_ROW : WIDE);
}

bool rf_reduction_walks_rows(const rf_target *target, rf_reduction_size size) {
    if (!size.columns || size.reduced < WIDE || size.kept <= RF_TINY_REDUCTION) return false;
    if (size.kept < WIDE)
        return size.kept * size.reduced / WALKED >= (target->vector_bytes ? 1 : target->units);
    return target->vector_bytes || size.tiled || size.kept <= row_on_chip(target, ROW_SHARE);
}

static void lay_in_tiles(rf_schedule *s, int64_t rows, int wanted, rf_workload work) {
    bool is_light = work.turned_bytes <= 4 && work.cost < RF_UNROLLED_COST / 16;
    s->side = is_light && least(rows, s->columns) >= 2 * LARGE_SIDE ? LARGE_SIDE : RF_TURNED_SIDE;
    int each = s->side * s->side / BLOCK;
    s->lanes = dividing_lanes(rows | s->columns, (int)least(wanted, REDUCTION_LANES));
    s->chunks = each / s->lanes;
    s->spacing = s->side / s->chunks;
    s->blocks = rf_divide_up(rows, s->side) * rf_divide_up(s->columns, s->side);
}

// A stencil's thread takes the same columns of consecutive rows, and finds their neighbours in its
// cache.
static void lay_in_rows(rf_schedule *s, int64_t rows, int wanted, rf_workload work) {
    bool is_light_stencil = work.stencil_row && work.cost < RF_UNROLLED_COST / 4;
    s->lanes = dividing_lanes(s->columns, wanted);
    s->chunks = rf_power_for(rows, wanted / s->lanes * (is_light_stencil ? STENCIL_ROWS : 1));
    s->spacing = s->columns / s->lanes < BLOCK / 2 ? SHORT_ROW : 1;
    s->strips = work.stencil_row * work.widest >= LONG_ROW_BYTES;
    int64_t bands = rf_divide_up(rows, s->spacing * s->chunks), block = (int64_t)s->lanes * BLOCK;
    s->blocks = s->strips ? bands * rf_divide_up(s->columns, block)
                          : rf_divide_up(bands * s->spacing * s->columns, block);
}

// Where chunks would straddle rows, each lane would have to find its own. Very short rows are still
// better in whole vectors, if the array has those and little else needs an address.
static bool suits_rows(int64_t count, int wanted, rf_workload work) {
    if (work.row % wanted == 0)
        return work.stencil_row >= (int64_t)wanted * BLOCK / 2 && work.cost < RF_UNROLLED_COST / 4;
    return work.divides && count >= (int64_t)wanted * BLOCK &&
           (work.row >= SHORT_ROW || work.stencil_row || count % wanted);
}

// A thread has as many elements in flight whether or not they come in vectors.
static rf_schedule gpu_map(int64_t count, rf_workload work) {
    rf_schedule s = {.kept_threads = BLOCK, .reduced_threads = 1};
    bool unrolls = work.cost < RF_UNROLLED_COST && !work.scatters;
    int wanted = unrolls ? (int)greatest(ACCESS_BYTES / work.widest, 4 / work.narrowest) : 1;
    if (unrolls && (work.turned_bytes || suits_rows(count, wanted, work))) {
        s.columns = work.row;
        (work.turned_bytes ? lay_in_tiles : lay_in_rows)(&s, count / work.row, wanted, work);
        return s;
    }
    s.lanes = dividing_lanes(count, wanted);
    // A short loop may end after a few trips, and then starting its thread is much of the work.
    bool is_short_loop =
        work.cost >= RF_LOOP_COST && work.cost < RF_LOOP_COST + RF_UNROLLED_COST / 4;
    s.chunks = is_short_loop && !work.scatters && count >= MANY_POINTS ? 2 : wanted / s.lanes;
    s.spacing = (int64_t)s.lanes * BLOCK;
    s.blocks = rf_divide_up(count, s.spacing * s.chunks);
    return s;
}

// Along a row, as many elements whether or not they come in vectors.
static int chunks_in_flight(rf_reduction_size size, int lanes) {
    return CHUNKS_IN_FLIGHT * (size.columns ? 1 : REDUCTION_LANES / lanes);
}

static int threads_along(const rf_target *target, rf_reduction_size size, int lanes) {
    int64_t chunks = size.reduced / lanes;
    int limit = size.reduced > row_on_chip(target, MOST_ON_CHIP) ? BLOCK : row_threads(target);
    if (size.tiled) limit = target->warp;
    // With few rows, latency matters more than work for each thread.
    if (size.kept < target->units) return rf_power_for(chunks, limit);
    // Eight threads read a whole line of memory; but with many short rows, each is to have work.
    int64_t fewest = least(chunks, 8);
    if (size.kept >= (int64_t)target->units * BLOCK) fewest = least(fewest, size.reduced / 4);
    return rf_power_for(greatest(rf_divide_up(chunks, rf_divide_up(ROW_SHARE, lanes)), fewest),
                        limit);
}

static rf_schedule gpu_threads(const rf_target *target, rf_reduction_size size) {
    rf_schedule s = {.lanes =
                         dividing_lanes(size.columns ? size.kept : size.reduced, REDUCTION_LANES)};
    if (size.columns) {
        // The lanes of a tile share what they read, which matters more than vectors do.
        if (size.tiled) s.lanes = REDUCTION_LANES;
        int across = rf_power_for(size.kept / s.lanes, target->warp);
        if (size.kept < WIDE && size.reduced <= WIDE) across = (int)least(across, NARROW);
        s.reduced_threads = rf_reduction_walks_rows(target, size)
                                ? 1
                                : rf_power_for(size.reduced / CHUNKS_IN_FLIGHT, BLOCK / across);
    } else {
        s.reduced_threads = threads_along(target, size, s.lanes);
    }
    s.kept_threads = (int)greatest(BLOCK / s.reduced_threads, 1);
    s.blocks = rf_divide_up(size.kept, (int64_t)s.kept_threads * (size.columns ? s.lanes : 1));
    return s;
}

static rf_reduction_size other_way(rf_reduction_size size) {
    return (rf_reduction_size){size.reduced, size.kept, !size.columns, size.tiled};
}

// Rows are dealt to the pieces, so that all blocks move through memory together.
static int run_of(const rf_target *target, int64_t row_length) {
    return rf_rows_go_abreast(target, row_length) ? 1 : RF_BUNDLE;
}

// The partial results are as few as keep every multiprocessor busy.
static int64_t walked_piece(const rf_target *target, rf_reduction_size size) {
    int abreast = gpu_threads(target, other_way(size)).kept_threads;
    int blocks = rf_power_for(rf_divide_up(FEWEST_TOTALS, size.kept * abreast), BLOCK);
    int64_t piece = rf_divide_up(size.reduced, (int64_t)target->units * blocks * abreast);
    return round_up(least(greatest(piece, 8), LONGEST_CHAIN), run_of(target, size.kept));
}

bool rf_reduction_suits_bundles(const rf_target *target, rf_reduction_size size, int bytes) {
    if (target->vector_bytes || size.tiled || !bytes) return false;
    if (size.columns) {
        if (!rf_reduction_walks_rows(target, size) || run_of(target, size.kept) != RF_BUNDLE)
            return false;
        size = other_way(size);
    }
    rf_schedule s = gpu_threads(target, size);
    int64_t each = rf_divide_up(size.reduced, (int64_t)s.reduced_threads * s.lanes) * s.lanes;
    return size.kept % RF_BUNDLE == 0 && s.blocks >= (int64_t)RF_BUNDLE * target->units &&
           size.reduced >= RF_TURNED_SIDE && each <= round_up(ROW_SHARE, s.lanes) &&
           each * RF_BUNDLE * bytes * s.kept_threads * s.reduced_threads <= BUNDLED_BYTES;
}

static void lay_over_pieces(const rf_target *target, rf_reduction_size size, int64_t piece,
                            rf_workload work, rf_schedule *s) {
    if (rf_reduction_walks_rows(target, size) && !size.tiled) {
        s->run = run_of(target, size.kept);
        s->pieces = rf_divide_up(size.reduced, piece);
        s->blocks = rf_divide_up(s->pieces * size.kept, (int64_t)s->kept_threads * s->lanes);
        return;
    }
    s->bundles = s->on_chip && !size.columns &&
                 rf_reduction_suits_bundles(target, work.rows_walked ? other_way(size) : size,
                                            work.bundled_bytes);
    if (work.rows_walked) {
        if (size.tiled || !rf_rows_go_abreast(target, size.reduced)) s->kept_threads = 1;
        s->run = size.tiled ? 0 : run_of(target, size.reduced);
        s->pieces = rf_divide_up(size.kept, work.rows_walked);
    } else if (s->bundles) {
        s->run = RF_BUNDLE;
        s->pieces = size.kept / RF_BUNDLE;
    }
    if (s->pieces) s->blocks = rf_divide_up(s->pieces, s->kept_threads);
}

static int64_t gpu_piece(const rf_target *target, rf_reduction_size size) {
    rf_schedule s = gpu_threads(target, size);
    int64_t step = (int64_t)s.reduced_threads * (size.columns ? 1 : s.lanes);
    if (size.tiled && !size.columns) return RF_TILE_COLUMNS;
    if (size.tiled)
        return least(round_up(rf_divide_up(size.reduced, MOST_TILES_DOWN), TILE_ROWS),
                     LONGEST_CHAIN);
    if (rf_reduction_walks_rows(target, size)) return walked_piece(target, size);
    bool fills_device = s.blocks >= 4 * (int64_t)target->units;
    if (size.reduced <=
        (size.columns ? 8 * step * CHUNKS_IN_FLIGHT : row_on_chip(target, MOST_ON_CHIP)))
        return 0;
    if (fills_device && size.reduced <= LONGEST_CHAIN * step) return 0;
    int64_t piece = size.reduced / rf_divide_up((int64_t)target->units * BLOCKS_PER_UNIT, s.blocks);
    int64_t stride = step * chunks_in_flight(size, s.lanes);
    piece = least(greatest(piece, (size.columns ? 4 : 1) * stride), LONGEST_CHAIN * step);
    return round_up(greatest(piece, size.reduced / MOST_PIECES), stride);
}

static rf_schedule gpu_reduction(const rf_target *target, rf_reduction_size size, int64_t piece,
                                 rf_workload work) {
    rf_schedule s = gpu_threads(target, size);
    bool is_tile = size.tiled && !size.columns;
    int64_t each = rf_divide_up(is_tile ? piece : size.reduced,
                                (int64_t)s.reduced_threads * (size.columns ? 1 : s.lanes));
    bool costly = work.cost >= RF_UNROLLED_COST;
    int64_t most = rf_divide_up(work.revisits ? MOST_ON_CHIP : ROW_SHARE,
                                size.columns ? REDUCTION_LANES : s.lanes);
    if (costly) most = 1;
    s.on_chip = is_tile ? !costly : !piece && each <= most;
    // A stencil has several loads in each chunk, and registers for fewer chunks.
    int in_flight = chunks_in_flight(size, s.lanes) / (work.stencil_row ? 2 : 1);
    s.chunks = s.on_chip ? (int)each : costly ? 1 : in_flight;
    lay_over_pieces(target, size, piece, work, &s);
    return s;
}

// Several registers at once give the core independent chains.
static int cpu_lanes(const rf_target *target) { return target->vector_bytes / 2; }

// Each core is given an equal run of tasks. If maps and sums both cut an array into a power of two
// of equal parts, a core finds in its own cache what it wrote in the last kernel. 0 if the tasks
// are too many for that to matter.
static int even_parts(int64_t extent, int64_t longest) {
    if (extent >= MANY_TASKS * longest) return 0;
    return rf_power_for(rf_divide_up(extent, longest), MANY_TASKS);
}

// Not by the number of cores, so that a result does not depend on how many a process is given.
static int64_t cpu_piece(const rf_target *target, rf_reduction_size size) {
    if (rf_reduction_walks_rows(target, size))
        return RF_CPU_RUN * (rf_rows_go_abreast(target, size.kept) ? cpu_lanes(target) : 1);
    int64_t piece = size.columns ? greatest(256, least(TASK / size.kept, LONGEST_CHAIN / 4)) : TASK;
    bool enough_rows = !size.columns && size.kept >= 64;
    if (size.reduced <= (enough_rows ? 8 : 2) * piece) return 0;
    int parts = size.columns ? 0 : even_parts(size.reduced, piece);
    if (parts) piece = rf_divide_up(size.reduced, parts);
    return round_up(greatest(piece, size.reduced / MOST_PIECES), RF_MAX_LANES);
}

static rf_schedule cpu_schedule(const rf_target *target, rf_reduction_size size, int64_t piece,
                                rf_workload work) {
    bool short_rows = !size.columns && rf_rows_go_abreast(target, size.reduced);
    size.columns |= short_rows;
    int lanes = cpu_lanes(target);
    // A loop takes four registers where there are enough.
    bool takes_four = work.cost >= RF_LOOP_COST && target->vector_bytes >= 64;
    if (size.reduced == 1)
        lanes = (takes_four ? 4 : 2) * target->vector_bytes / (int)greatest(work.widest, 4);
    lanes = (int)least(lanes, work.complex ? RF_MAX_LANES / 2 : RF_MAX_LANES);
    int64_t along = size.columns ? size.kept : size.reduced;
    if (along < lanes) lanes = along >= 8 && size.reduced > 1 ? 8 : 1;

    int64_t cost = (piece ? piece : size.reduced) * rf_divide_up(greatest(work.cost, 1), CHEAP);
    rf_schedule s = {.lanes = lanes, .chunks = 1, .kept_threads = 1, .reduced_threads = 1};
    s.short_rows = short_rows;
    s.grain = greatest(rf_divide_up(TASK, cost), size.kept / MOST_PIECES);
    // Work that wakes a second core wakes them all, and may as well go round.
    if (size.kept >= 2 * s.grain && size.kept < FEW_TASKS * s.grain)
        s.grain = rf_divide_up(s.grain, 4);
    if (size.columns) s.grain = round_up(s.grain, RF_MAX_LANES);
    if (work.scatters) s.grain = size.kept; // See rf_task_owns.
    if (work.rows_walked) s.grain = work.rows_walked;
    if (work.rows_walked) s.pieces = rf_divide_up(size.kept, s.grain);
    s.blocks = s.pieces ? s.pieces : greatest(size.kept / s.grain, 1);
    return s;
}

// Not by the size of the last cache, which a virtual machine shares with others.
int64_t rf_uncached_bytes(const rf_target *target) {
    enum { LEAST = 32 << 20, FOR_EACH_CORE = 2 << 20 };
    return greatest(LEAST, (int64_t)target->units * FOR_EACH_CORE);
}

int rf_scatter_owners(const rf_target *target, int64_t count) {
    return rf_power_for(least(count / TASK, target->units) / 2 + 1, target->units);
}

// Stores that go past the caches need not be in order, so tiles then go down strips for the loads'
// sake. But they must be aligned, which matters more.
static rf_schedule cpu_tiles(const rf_target *target, int64_t count, rf_workload work) {
    enum { SIDE = RF_TURNED_SIDE, SKEWED_CHUNKS = 3, LINE_BYTES = 64 };
    rf_schedule s = {.lanes = SIDE,
                     .chunks = 1,
                     .kept_threads = 1,
                     .reduced_threads = 1,
                     .grain = TASK,
                     .columns = work.row,
                     .side = SIDE};
    int64_t row_bytes = work.row * work.widest;
    bool streams = count * work.widest >= rf_uncached_bytes(target) && row_bytes >= PAGE_BYTES;
    if (streams && row_bytes % LINE_BYTES && !work.overwrites) s.skewed = SKEWED_CHUNKS;
    s.strips = streams && !s.skewed;
    s.blocks =
        rf_divide_up(rf_divide_up(count / work.row, SIDE) * rf_tiles_across(s) * SIDE * SIDE, TASK);
    return s;
}

// The last task takes what whole chunks leave over, which is to be less than a task.
static void cut_evenly(rf_schedule *s, int64_t count) {
    int parts = even_parts(count, s->grain);
    if (s->blocks == 1 || !parts || count / parts / RF_MAX_LANES < parts) return;
    s->grain = count / parts / RF_MAX_LANES * RF_MAX_LANES;
    s->blocks = parts;
}

// In strips, each task is a piece of one row; see rf_find_strip.
static rf_schedule cpu_map(const rf_target *target, rf_reduction_size size, rf_workload work) {
    rf_schedule s = cpu_schedule(target, size, 0, work);
    if (work.diverges_along_rows && !work.scatters) {
        s.columns = work.row;
        s.band = s.lanes;
        s.blocks = rf_divide_up(round_up(size.kept / work.row, s.band) * work.row, s.grain);
    } else if (work.stencil_row * work.widest >= CPU_LONG_ROW_BYTES && !work.scatters &&
               work.stencil_row >= 2 * s.grain) {
        s.strips = true;
        s.blocks = work.stencil_row / s.grain * (size.kept / work.stencil_row);
    } else {
        cut_evenly(&s, size.kept);
    }
    return s;
}

static rf_schedule gpu_sweep(int64_t count, rf_workload work) {
    rf_schedule s = {
        .lanes = 1, .chunks = 1, .kept_threads = BLOCK, .reduced_threads = 1, .columns = work.row};
    s.band = rf_power_for(RF_SWEEP_SLOTS / (work.row | 1) / 2 + 1, RF_SWEEP_SLOTS);
    s.blocks = rf_divide_up(count / work.row, s.band);
    return s;
}

int64_t rf_reduction_piece(const rf_target *target, rf_reduction_size size) {
    return target->vector_bytes ? cpu_piece(target, size) : gpu_piece(target, size);
}

rf_schedule rf_schedule_for(const rf_target *target, rf_reduction_size size, int64_t piece,
                            rf_workload work) {
    if (target->vector_bytes && work.turned_bytes && work.cost < RF_UNROLLED_COST && !work.scatters)
        return cpu_tiles(target, size.kept, work);
    if (target->vector_bytes && size.reduced == 1) return cpu_map(target, size, work);
    if (target->vector_bytes) return cpu_schedule(target, size, piece, work);
    if (work.diverges_along_rows && !work.scatters &&
        size.kept >= (int64_t)target->units * SWEEP_SHARE)
        return gpu_sweep(size.kept, work);
    return size.reduced == 1 ? gpu_map(size.kept, work) : gpu_reduction(target, size, piece, work);
}
