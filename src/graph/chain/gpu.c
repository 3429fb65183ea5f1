// A chain on a GPU. Each thread keeps a patch of the tile in registers, and before each step lends
// the edges of it through shared memory. There, one point of every thread's patch lies together, so
// no two threads of a warp meet in a bank.
#include "graph/chain/parts.h"

typedef struct {
    rf_instr *place[RF_MAX_RANK], *at[RF_MAX_RANK]; // In the tile, and on the grid.
} point;

typedef struct {
    rf_number value[RF_MOST_PATCH];
    int slot[RF_MOST_PATCH]; // In shared memory, of a point that is lent in this step.
} patch;

typedef struct {
    rf_chain_kernel *k;
    rf_generator *g;
    const rf_chain *chain;
    rf_instr *thread;
    int point_count, threads;
    point points[RF_MOST_PATCH];
    patch *patches; // By field.
    rf_object *both[2][RF_DTYPE_END], **shared;
    int exchanges;
    rf_dict borrowed; // In this step.
} builder;

static void place_patch(builder *t) {
    rf_generator *g = t->g;
    const rf_tile *tile = &t->chain->tile;
    rf_instr *rest = t->thread;
    for (int a = t->chain->grid.rank - 1; a >= 0; a--) {
        int threads = tile->extent[a] / tile->patch[a], within[RF_MAX_RANK];
        rf_instr *corner = rf_index_times(
            g, rf_ir_op(&g->b, AND, rest, rf_index_constant(g, threads - 1)), tile->patch[a]);
        rest = rf_ir_op(&g->b, SHR, rest, rf_index_constant(g, __builtin_ctz((unsigned)threads)));
        for (int i = 0; i < t->point_count; i++) {
            rf_patch_place(t->chain, i, within);
            t->points[i].place[a] = rf_index_plus(g, corner, within[a]);
            t->points[i].at[a] = rf_chain_coordinate(t->k, a, t->points[i].place[a]);
        }
    }
}

// ---- Global memory

// The points of a patch's row that are aligned and consecutive in the field's memory.
static int run_length(const builder *t, const rf_field *field) {
    const rf_node *node = field->node;
    int inner = t->chain->inner, lanes = t->chain->tile.lanes;
    int64_t offset = node->kind == RF_NODE_STORED
                         ? node->as.stored.span.offset / (int64_t)rf_dtype_size(node->type)
                         : 0;
    while ((offset | node->shape.dim[inner] | t->chain->grid.dim[inner]) & (lanes - 1)) lanes /= 2;
    return lanes;
}

static rf_instr *run_index(builder *t, const rf_field *field, int first) {
    rf_instr *index = rf_field_index(t->k, field, t->points[first].at, run_length(t, field));
    return rf_index_times(t->g, index, rf_part_count(field->node->type));
}

static void load_patch(builder *t, const rf_field *field) {
    rf_builder *b = &t->g->b;
    rf_dtype type = field->node->type;
    rf_object *object = rf_global(t->g, field->node, false);
    int lanes = run_length(t, field), parts = rf_part_count(type);
    for (int first = 0; first < t->point_count; first += lanes) {
        rf_instr *run = rf_ir_load(b, object, run_index(t, field, first), lanes * parts, NULL);
        for (int i = 0; i < lanes * parts; i++) {
            rf_number *value = &t->patches[field->id].value[first + i / parts];
            value->type = type;
            value->part[i % parts] = rf_ir_pick(b, run, i, 1, 1);
        }
    }
}

static void store_patch(builder *t, const rf_field *field) {
    rf_builder *b = &t->g->b;
    int lanes = run_length(t, field), parts = rf_part_count(field->node->type);
    for (int first = 0; first < t->point_count; first += lanes) {
        rf_instr *owned = rf_ir_int(b, RF_BOOL, true), *scalars[2 * RF_MOST_PATCH];
        for (int a = 0; a < t->chain->grid.rank; a++)
            owned =
                rf_ir_op(b, AND, owned, rf_chain_owns(t->k, field, a, t->points[first].place[a]));
        for (int i = 0; i < lanes * parts; i++)
            scalars[i] = t->patches[field->id].value[first + i / parts].part[i % parts];
        rf_instr *index = run_index(t, field, first);
        rf_ir_if(b, owned);
        rf_ir_store(b, rf_global(t->g, field->node, false), index,
                    rf_ir_pack(b, lanes * parts, scalars), NULL);
        rf_ir_close(b);
    }
}

// ---- Shared memory

static rf_object *shared_with(builder *t, rf_dtype type, int slots) {
    rf_object **object = &t->shared[type];
    if (!*object)
        *object =
            rf_ir_object(&t->g->b, (rf_object){.space = RF_SPACE_SHARED, .type = type, .count = 1});
    if ((*object)->count < slots * t->threads) (*object)->count = slots * t->threads;
    return *object;
}

// Exchanges use two arrays in turn, so that each needs only one barrier.
static void lend_edges(builder *t, const rf_chain_step *step) {
    rf_builder *b = &t->g->b;
    int slots[RF_DTYPE_END] = {0};
    bool lends = false;
    t->shared = t->both[t->exchanges % 2];
    for (int id = 0; id < t->chain->fields.count; id++) {
        patch *own = &t->patches[id];
        uint32_t lent = rf_points_lent(t->chain, step, t->chain->fields.at[id]);
        for (lends |= lent != 0; lent; lent &= lent - 1) {
            rf_number value = own->value[__builtin_ctz(lent)];
            rf_dtype type = rf_part_type(value.type);
            own->slot[__builtin_ctz(lent)] = slots[type];
            for (int p = 0; p < rf_part_count(value.type); p++) {
                rf_instr *index = rf_index_plus(t->g, t->thread, slots[type]++ * t->threads);
                rf_ir_store(b, shared_with(t, type, slots[type]), index, value.part[p], NULL);
            }
        }
    }
    if (lends) rf_ir_barrier(b);
    t->exchanges += lends;
    t->borrowed = (rf_dict){0};
}

// Past the edge of the tile, it is some other point's.
static rf_number tapped(builder *t, const rf_tap *tap, int from) {
    rf_generator *g = t->g;
    rf_neighbour n = rf_neighbour_of(t->chain, tap, from);
    const patch *own = &t->patches[tap->field->id];
    rf_number x = own->value[n.point];
    int key[] = {tap->field->id, n.thread, n.point};
    const rf_number *known = n.thread ? rf_dict_get(&t->borrowed, key, sizeof key) : &x;
    if (known) return *known;
    rf_instr *lender = rf_ir_op(&g->b, AND, rf_index_plus(g, t->thread, n.thread),
                                rf_index_constant(g, t->threads - 1));
    for (int p = 0; p < rf_part_count(x.type); p++)
        x.part[p] =
            rf_ir_load(&g->b, t->shared[rf_part_type(x.type)],
                       rf_index_plus(g, lender, (own->slot[n.point] + p) * t->threads), 1, NULL);
    rf_dict_set(&t->borrowed, g->b.arena, key, sizeof key, rf_clone(g->b.arena, &x, 1, sizeof x));
    return x;
}

// ---- Steps

static void take_step(builder *t, const rf_chain_step *step) {
    rf_number *given = RF_NEW(t->g->b.arena, rf_number, (size_t)step->taps.count + 1);
    rf_number *outputs = RF_NEW(t->g->b.arena, rf_number, (size_t)step->outputs.count);
    lend_edges(t, step);
    for (int at = 0; at < t->point_count; at++) {
        for (int i = 0; i < step->taps.count; i++) given[i] = tapped(t, &step->taps.at[i], at);
        if (step->base) given[step->taps.count] = t->patches[step->base->id].value[at];
        rf_chain_compute(t->k, step, t->points[at].at, given, outputs);
        for (int i = 0; i < step->outputs.count; i++)
            t->patches[step->outputs.at[i]->id].value[at] = outputs[i];
    }
    for (int i = 0; i < step->outputs.count; i++)
        if (step->outputs.at[i]->stored) store_patch(t, step->outputs.at[i]);
}

void rf_build_chain_for_gpu(rf_chain_kernel *k) {
    const rf_chain *chain = k->chain;
    builder t = {.k = k,
                 .g = &k->g,
                 .chain = chain,
                 .thread = rf_position(&k->g, RF_OP_THREAD_ID, 0),
                 .point_count = rf_patch_points(chain),
                 .threads = rf_tile_threads(chain),
                 .patches = RF_NEW(k->g.b.arena, patch, (size_t)chain->fields.count)};
    place_patch(&t);
    for (int step = 0, next = 0; step < chain->steps.count; step++) {
        for (; next < chain->fields.count && chain->fields.at[next]->first <= step; next++)
            if (chain->fields.at[next]->loaded) load_patch(&t, chain->fields.at[next]);
        take_step(&t, &chain->steps.at[step]);
    }
}
