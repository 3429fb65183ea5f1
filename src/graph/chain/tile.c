// The shape of a chain's tile, and of the patch of it that each of a GPU's threads keeps.
#include "base/shape.h"
#include "graph/chain/parts.h"

enum {
    THREADS = 512,
    PATCH_BYTES = 256, // Of a thread's registers, for all of the fields that it has at once.
    GPU_RUN_BYTES = 16,
    GPU_ROW_BYTES = 128, // Like the next, the least that a tile reads in one piece.
    CPU_ROW_BYTES = 2048,
    CACHED_BYTES = 512 << 10, // Stays in a core's own cache.
    TASKS_FOR_A_CORE = 4
};

static int product(int rank, const int *extents) {
    int all = 1;
    for (int a = 0; a < rank; a++) all *= extents[a];
    return all;
}

int rf_patch_points(const rf_chain *c) { return product(c->grid.rank, c->tile.patch); }

int rf_tile_threads(const rf_chain *c) {
    return product(c->grid.rank, c->tile.extent) / rf_patch_points(c);
}

void rf_patch_place(const rf_chain *c, int point, int *place) {
    for (int a = c->grid.rank - 1; a >= 0; point /= c->tile.patch[a--])
        place[a] = point % c->tile.patch[a];
}

rf_neighbour rf_neighbour_of(const rf_chain *c, const rf_tap *tap, int point) {
    int place[RF_MAX_RANK];
    rf_neighbour n = {0};
    rf_patch_place(c, point, place);
    for (int a = 0; a < c->grid.rank; a++) {
        int patch = c->tile.patch[a], to = place[a] + tap->offset[a], within = to & (patch - 1);
        n.thread = n.thread * (c->tile.extent[a] / patch) + (to - within) / patch;
        n.point = n.point * patch + within;
    }
    n.thread &= rf_tile_threads(c) - 1;
    return n;
}

uint32_t rf_points_lent(const rf_chain *c, const rf_chain_step *step, const rf_field *field) {
    uint32_t lent = 0;
    for (int i = 0; i < step->taps.count; i++)
        for (int point = 0; step->taps.at[i].field == field && point < rf_patch_points(c);
             point++) {
            rf_neighbour n = rf_neighbour_of(c, &step->taps.at[i], point);
            if (n.thread) lent |= 1U << n.point;
        }
    return lent;
}

// ---- What a tile wastes

static int halo_along(const rf_chain *c, int axis) {
    return c->tile.halo.before[axis] + c->tile.halo.after[axis];
}

int64_t rf_tiles_along(const rf_chain *c, int axis) {
    return rf_divide_up(c->grid.dim[axis], c->tile.extent[axis] - halo_along(c, axis));
}

// Where the halo leaves nothing, it is more than in any other case, and falls as the tile grows.
static double overwork_along(const rf_chain *c, int axis, int extent) {
    int halo = halo_along(c, axis);
    if (extent <= halo) return 1e6 * halo / extent;
    int64_t all = c->grid.dim[axis], tiles = rf_divide_up(all, extent - halo);
    // A CPU's last tile stops short.
    return (double)(c->target->vector_bytes ? all + tiles * halo : tiles * extent) / (double)all;
}

double rf_tile_overwork(const rf_chain *c) {
    double overwork = 1;
    for (int a = 0; a < c->grid.rank; a++) overwork *= overwork_along(c, a, c->tile.extent[a]);
    // A short row still takes a whole run.
    int64_t row = c->grid.dim[c->inner] + halo_along(c, c->inner);
    if (c->target->vector_bytes && row < c->tile.lanes)
        overwork *= (double)c->tile.lanes / (double)row;
    return overwork;
}

// ---- Choosing

// Along a row it is whole runs, so that those stay aligned.
static void find_halo(rf_chain *c) {
    rf_margins *halo = &c->tile.halo;
    for (int i = 0; i < c->fields.count; i++) {
        const rf_margins *spoilt = &c->fields.at[i]->spoilt;
        for (int a = 0; a < c->grid.rank && c->fields.at[i]->stored; a++) {
            int last = a == c->inner ? c->tile.lanes - 1 : 0;
            if (spoilt->before[a] > halo->before[a])
                halo->before[a] = (spoilt->before[a] + last) & ~last;
            if (spoilt->after[a] > halo->after[a])
                halo->after[a] = (spoilt->after[a] + last) & ~last;
        }
    }
}

static bool is_spanned(const rf_chain *c, int axis) {
    return c->tile.extent[axis] >= c->grid.dim[axis] + halo_along(c, axis);
}

// Starts with rows of the given length, and then doubles whichever axis that gains most by.
static void grow_tile(rf_chain *c, int row, int64_t points) {
    int *extent = c->tile.extent;
    for (int a = 0; a < c->grid.rank; a++) extent[a] = c->tile.patch[a];
    while (extent[c->inner] < row && !is_spanned(c, c->inner)) extent[c->inner] *= 2;
    while (2 * (int64_t)product(c->grid.rank, extent) <= points) {
        int best = c->inner;
        double most = 0;
        for (int a = c->inner; a >= 0; a--) {
            double gain = overwork_along(c, a, extent[a]) / overwork_along(c, a, 2 * extent[a]);
            if (gain > most && !is_spanned(c, a)) most = gain, best = a;
        }
        extent[best] *= 2;
    }
}

// Threads of a warp have neighbouring patches along a row, so a patch grows only across rows.
static void grow_patch(rf_chain *c, int points) {
    int *patch = c->tile.patch;
    while (2 * rf_patch_points(c) <= points) {
        int best = 0;
        for (int a = 1; a < c->inner; a++)
            if (halo_along(c, a) * patch[best] > halo_along(c, best) * patch[a]) best = a;
        if (best == c->inner || 2 * patch[best] > c->grid.dim[best]) return;
        patch[best] *= 2;
    }
}

static int element_bytes(const rf_field *field) { return (int)rf_dtype_size(field->node->type); }

// Of one point, in the step that has most on chip.
static int live_bytes(const rf_chain *c, int least_for_a_field) {
    int most = 0;
    for (int step = 0; step < c->steps.count; step++) {
        int bytes = 0;
        for (int i = 0; i < c->fields.count; i++) {
            const rf_field *f = c->fields.at[i];
            if (f->first <= step && step <= f->last)
                bytes +=
                    element_bytes(f) > least_for_a_field ? element_bytes(f) : least_for_a_field;
        }
        if (bytes > most) most = bytes;
    }
    return most;
}

// Each type has two arrays of its own, which are large enough for any step.
static int shared_bytes(const rf_chain *c) {
    int most[RF_DTYPE_END] = {0}, all = 0;
    for (int step = 0; step < c->steps.count; step++) {
        int bytes[RF_DTYPE_END] = {0};
        for (int i = 0; i < c->fields.count; i++) {
            const rf_field *f = c->fields.at[i];
            rf_dtype type = rf_part_type(f->node->type);
            bytes[type] +=
                __builtin_popcount(rf_points_lent(c, &c->steps.at[step], f)) * element_bytes(f);
            if (bytes[type] > most[type]) most[type] = bytes[type];
        }
    }
    for (int type = 0; type < RF_DTYPE_END; type++) all += most[type];
    return 2 * all * rf_tile_threads(c);
}

static bool choose_for_gpu(rf_chain *c, int widest) {
    int points = RF_MOST_PATCH, live = live_bytes(c, 4);
    while (points > 1 && points * live > PATCH_BYTES) points /= 2;
    c->tile.lanes = GPU_RUN_BYTES / widest;
    // Ragged rows are read a point at a time, so a warp's points had better be consecutive.
    if (c->grid.dim[c->inner] % c->tile.lanes && c->inner) c->tile.lanes = 1;
    if (c->tile.lanes > points) return false;
    c->tile.patch[c->inner] = c->tile.lanes;
    find_halo(c);
    grow_patch(c, points);
    for (int threads = THREADS; threads >= THREADS / 4; threads /= 2) {
        grow_tile(c, GPU_ROW_BYTES / widest, (int64_t)threads * rf_patch_points(c));
        if (threads <= c->target->block_threads && shared_bytes(c) <= c->target->shared_bytes)
            return true;
    }
    return false;
}

static bool choose_for_cpu(rf_chain *c, int widest) {
    int lanes = 2 * c->target->vector_bytes / widest;
    c->tile.lanes = c->tile.patch[c->inner] = lanes;
    find_halo(c);
    int64_t cached = CACHED_BYTES / live_bytes(c, 1);
    int64_t share = rf_shape_size(&c->grid) / c->target->units / TASKS_FOR_A_CORE;
    grow_tile(c, CPU_ROW_BYTES / widest, cached < share ? cached : share);
    return true;
}

bool rf_choose_tile(rf_chain *c) {
    int widest = 4;
    for (int i = 0; i < c->fields.count; i++)
        if (element_bytes(c->fields.at[i]) > widest) widest = element_bytes(c->fields.at[i]);
    for (int a = 0; a < c->grid.rank; a++) c->tile.patch[a] = 1;
    return c->target->vector_bytes ? choose_for_cpu(c, widest) : choose_for_gpu(c, widest);
}
