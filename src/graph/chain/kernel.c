// What a chain's kernel has on any device: its place on the grid, and the values of a step.
#include "base/shape.h"
#include "graph/chain/parts.h"
#include "graph/maps.h"

static rf_instr *divide(rf_generator *g, rf_instr *x, int64_t divisor) {
    return divisor == 1 ? x : rf_index_divide(g, x, divisor);
}

static rf_instr *modulo(rf_generator *g, rf_instr *x, int64_t divisor) {
    if (divisor == 1) return rf_index_constant(g, 0);
    return rf_remainder_of(g, x, rf_index_divide(g, x, divisor), divisor);
}

// ---- Places

rf_instr *rf_chain_coordinate(rf_chain_kernel *k, int axis, rf_instr *place) {
    rf_generator *g = &k->g;
    int64_t extent = k->chain->grid.dim[axis], halo = k->chain->tile.halo.before[axis];
    rf_instr *turns = rf_index_times(g, rf_extent_value(g, extent), rf_divide_up(halo, extent));
    rf_instr *corner = rf_index_plus(g, rf_ir_op(&g->b, ADD, k->origin[axis], turns), -halo);
    return modulo(g, rf_ir_op(&g->b, ADD, corner, place), extent);
}

rf_instr *rf_chain_owns(rf_chain_kernel *k, const rf_field *field, int axis, rf_instr *place) {
    rf_generator *g = &k->g;
    const rf_tile *tile = &k->chain->tile;
    int own = tile->extent[axis] - tile->halo.before[axis] - tile->halo.after[axis];
    rf_instr *within = rf_index_plus(g, place, -tile->halo.before[axis]); // Unsigned.
    rf_instr *at = rf_ir_op(&g->b, ADD, k->origin[axis], within);
    return rf_ir_op(&g->b, AND, rf_ir_op(&g->b, LT, within, rf_index_constant(g, own)),
                    rf_ir_op(&g->b, LT, at, rf_extent_value(g, field->node->shape.dim[axis])));
}

rf_instr *rf_field_index(rf_chain_kernel *k, const rf_field *field, rf_instr *const *at,
                         int lanes) {
    rf_generator *g = &k->g;
    const rf_shape *shape = &field->node->shape;
    rf_instr *index = rf_index_constant(g, 0);
    for (int a = 0; a <= k->chain->inner; a++) {
        rf_instr *extent = rf_extent_value(g, shape->dim[a]), *x = at[a];
        if (shape->dim[a] < k->chain->grid.dim[a])
            x = rf_ir_op(&g->b, MIN, x,
                         rf_index_plus(g, extent, a == k->chain->inner ? -lanes : -1));
        index = rf_ir_op(&g->b, ADD, rf_ir_op(&g->b, MUL, index, extent), x);
    }
    return index;
}

rf_number rf_chain_load(rf_chain_kernel *k, const rf_node *node, rf_instr *index) {
    rf_generator *g = &k->g;
    rf_number x = {.type = node->type};
    int parts = rf_part_count(node->type);
    for (int p = 0; p < parts; p++)
        x.part[p] =
            rf_ir_load(&g->b, rf_global(g, node, false),
                       rf_index_plus(g, rf_index_times(g, index, parts), p), index->lanes, NULL);
    return x;
}

// ---- Values

static rf_instr *plus_multiple(rf_generator *g, rf_instr *sum, int64_t scale, rf_instr *x) {
    rf_instr *product = rf_ir_op(&g->b, MUL, x, rf_extent_value(g, scale < 0 ? -scale : scale));
    return rf_ir_apply(&g->b, scale < 0 ? RF_OP_SUB : RF_OP_ADD, (rf_instr *[]){sum, product});
}

static rf_instr *form_at(rf_generator *g, const rf_form *form, rf_instr *const *axes) {
    rf_instr *sum =
        plus_multiple(g, rf_index_constant(g, 0), form->constant, rf_index_constant(g, 1));
    for (int i = 0; i < form->count; i++) {
        const rf_variable *v = form->summands[i].variable;
        rf_instr *value = v->kind == RF_AXIS ? axes[__builtin_ctz(v->axes)]
                                             : divide(g, form_at(g, v->dividend, axes), v->divisor);
        sum = plus_multiple(g, sum, form->summands[i].scale, value);
    }
    return sum;
}

static rf_number other_value(rf_chain_kernel *k, const rf_term *term, rf_instr *const *axes) {
    rf_builder *b = &k->g.b;
    rf_instr *index = form_at(&k->g, term->address, axes);
    const void *key[] = {term->node, index};
    const rf_number *known = rf_dict_get(&k->loads, key, sizeof key);
    if (known) return *known;
    rf_number x = term->kind == RF_TERM_LOAD ? rf_chain_load(k, term->node, index)
                                             : (rf_number){RF_I64, {rf_ir_cast(b, index, RF_I64)}};
    rf_dict_set(&k->loads, b->arena, key, sizeof key, rf_clone(b->arena, &x, 1, sizeof x));
    return x;
}

// Gives the stage's axes their values, which stay within its box, and whether the point is in that.
static rf_instr *enter_box(rf_chain_kernel *k, const rf_chain_step *step, rf_instr *const *at,
                           rf_instr **axes) {
    rf_generator *g = &k->g;
    rf_instr *inside = rf_ir_int(&g->b, RF_BOOL, true);
    for (int a = 0; a < k->chain->grid.rank; a++) {
        rf_instr *x = at[a];
        if (step->count[a] < k->chain->grid.dim[a]) {
            rf_instr *last = rf_extent_value(g, step->count[a] - 1);
            x = rf_ir_op(&g->b, SUB, x, rf_extent_value(g, step->first[a])); // Unsigned.
            inside = rf_ir_op(&g->b, AND, inside, rf_ir_op(&g->b, LE, x, last));
            x = rf_ir_op(&g->b, MIN, x, last);
        }
        if (step->count[a] > 1) *axes++ = x;
    }
    return inside;
}

static void give(rf_generator *g, rf_chunk *chunk, const rf_term *term, rf_number value) {
    rf_pack *pack = chunk->values[term->id] = RF_NEW(g->b.arena, rf_pack, 1);
    pack->count = 1;
    pack->at[0] = value;
}

void rf_chain_compute(rf_chain_kernel *k, const rf_chain_step *step, rf_instr *const *at,
                      const rf_number *given, rf_number *outputs) {
    rf_generator *g = &k->g;
    const rf_stage *stage = g->stage = step->stage;
    rf_chunk chunk = {.values = RF_NEW(g->b.arena, rf_pack *, (size_t)stage->terms.count)};
    rf_instr *axes[RF_MAX_RANK], *inside = enter_box(k, step, at, axes);
    for (int i = 0; i < step->taps.count; i++) give(g, &chunk, step->taps.at[i].term, given[i]);
    for (int i = 0; i < step->others.count; i++)
        give(g, &chunk, step->others.at[i], other_value(k, step->others.at[i], axes));
    for (int i = 0; i < stage->outputs.count; i++)
        outputs[i] = rf_value(g, &chunk, stage->outputs.at[i].value)->at[0];
    for (int p = 0; step->base && p < rf_part_count(outputs->type); p++)
        outputs->part[p] =
            rf_ir_op(&g->b, SELECT, inside, outputs->part[p], given[step->taps.count].part[p]);
}

// ---- The kernel

static rf_dtype index_type_for(const rf_chain *chain) {
    const int64_t limit = 1 << 29;
    bool small = rf_shape_size(&chain->grid) <= limit;
    for (int i = 0; i < chain->steps.count; i++) {
        const rf_stage *stage = chain->steps.at[i].stage;
        for (int t = 0; t < stage->terms.count; t++)
            small &= stage->terms.at[t]->node->size <= limit;
    }
    return small ? RF_U32 : RF_U64;
}

// Gives the count of tiles.
static int64_t find_origin(rf_chain_kernel *k) {
    rf_generator *g = &k->g;
    const rf_tile *tile = &k->chain->tile;
    rf_instr *rest = rf_position(g, RF_OP_BLOCK_ID, 0);
    int64_t all = 1;
    for (int a = k->chain->grid.rank - 1; a >= 0; a--) {
        int64_t tiles = rf_tiles_along(k->chain, a);
        k->origin[a] = rf_index_times(g, a ? modulo(g, rest, tiles) : rest,
                                      tile->extent[a] - tile->halo.before[a] - tile->halo.after[a]);
        if (a) rest = divide(g, rest, tiles);
        all *= tiles;
    }
    return all;
}

rf_func *rf_generate_chain(rf_algebra *algebra, const rf_chain *chain, rf_arena *lasting,
                           rf_planned_launch *launch) {
    rf_chain_kernel k = {.g = {.b = rf_ir_begin(algebra->arena, "steps"),
                               .algebra = algebra,
                               .stage = chain->steps.at[0].stage,
                               .target = chain->target,
                               .index_type = index_type_for(chain),
                               .lasting = lasting,
                               .launch = launch},
                         .chain = chain};
    rf_generator *g = &k.g;
    launch->reverses = !rf_on_cpu(g);
    if (launch->reverses) g->backward = rf_ir_cast(&g->b, rf_index_argument(g, 0), RF_BOOL);
    int threads = g->b.func->block_threads = rf_on_cpu(g) ? 1 : rf_tile_threads(chain);
    launch->shape = (rf_launch){.blocks = {find_origin(&k), 1, 1}, .threads = {threads, 1, 1}};
    (rf_on_cpu(g) ? rf_build_chain_for_cpu : rf_build_chain_for_gpu)(&k);
    return rf_ir_finish(&g->b);
}
