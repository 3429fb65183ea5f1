// Unrolls the loops that stand between a small array and registers, or a table and its constants.
//
// A value "varies" if it would not be constant even with every short FOR unrolled. A private array
// with an index that varies stays in memory anyway, so nothing is unrolled for its sake.
#include "passes/simplify/steps.h"

enum {
    MOST_TRIPS = 128,
    MOST_ELEMENTS = 128,
    LARGEST_LOOP = 8192,      // Instructions, once unrolled.
    LARGEST_FUNCTION = 65536, // Nothing is unrolled past this many values.
};

typedef struct {
    rf_arena *arena;
    const rf_jumps *jumps;
    bool *varies, *wanted; // By id. A FOR varies if it cannot be unrolled.
    bool *stays;           // By object.
    rf_instr **trip;       // By the id of a FOR that is being unrolled: the block for this trip.
    rf_instr_list pending;
    bool spread, found, unrolled;
} unroller;

// -1 if the bounds are not constant. Stops counting after MOST_TRIPS + 1.
static int count_trips(rf_instr *const *bounds) {
    for (int i = 0; i < RF_FOR_BOUNDS; i++)
        if (!rf_ir_is_const(bounds[i])) return -1;
    rf_dtype type = bounds[0]->type;
    uint64_t index = bounds[0]->bits;
    int trips = 0;
    for (; trips <= MOST_TRIPS &&
           rf_scalar_apply(RF_OP_LT, type, (uint64_t[]){index, bounds[1]->bits});
         trips++)
        index = rf_scalar_apply(RF_OP_ADD, type, (uint64_t[]){index, bounds[2]->bits});
    return trips;
}

static bool touches_small_array(const rf_instr *instr) {
    const rf_object *object = instr->object;
    return object && (object->space == RF_SPACE_CONSTANT ||
                      (object->space == RF_SPACE_PRIVATE && object->count <= MOST_ELEMENTS));
}

typedef struct {
    int64_t size;
    bool has_arrays;
} extent;

// Rules out the loops that are too long. One whose bounds are not yet constant, as in a triangular
// nest, is taken to be as long as the loop around it.
static extent measure(unroller *u, const rf_region *region, int outer_trips) {
    extent total = {0};
    RF_EACH_INSTR (instr, region) {
        extent own = {1, touches_small_array(instr)};
        int trips = instr->op == RF_OP_FOR ? count_trips(instr->args) : -1;
        if (trips < 0) trips = outer_trips;
        for (int side = 0; side < 2 && instr->body[side]; side++) {
            extent body = measure(u, instr->body[side], trips);
            own = (extent){own.size + body.size, own.has_arrays || body.has_arrays};
        }
        if (instr->op == RF_OP_FOR) {
            u->varies[instr->id] =
                rf_is_parallel(instr) || trips > MOST_TRIPS || trips * own.size > LARGEST_LOOP;
            if (own.has_arrays && !u->varies[instr->id]) own.size *= trips;
        }
        total = (extent){total.size + own.size, total.has_arrays || own.has_arrays};
    }
    return total;
}

static void vary_if(unroller *u, const rf_instr *value, bool varies) {
    if (varies && !u->varies[value->id]) u->spread = u->varies[value->id] = true;
}

static void spread_through_for(unroller *u, const rf_instr *loop) {
    rf_jumps jumps = u->jumps[loop->id];
    rf_carried carried = rf_carried_by(loop);
    vary_if(u, loop->body[0]->params.at[0], u->varies[loop->id]);
    for (int i = 0; i < carried.count; i++) {
        vary_if(u, carried.params[i],
                u->varies[loop->id] || u->varies[carried.initial[i]->id] ||
                    jumps.nexts.count != 1 || u->varies[jumps.nexts.at[0]->args[i]->id]);
        vary_if(u, loop->results[i], u->varies[carried.params[i]->id] || jumps.exits.count);
    }
}

static void spread(const rf_instr *instr, void *context) {
    unroller *u = context;
    bool folds = (rf_ops[instr->op].effect == RF_PURE && instr->arg_count) ||
                 (instr->object && instr->object->data) || instr->op == RF_OP_FOR;
    rf_carried carried = rf_carried_by(instr);
    vary_if(u, instr, !folds);
    for (int i = 0; i < instr->arg_count - carried.count; i++)
        vary_if(u, instr, u->varies[instr->args[i]->id]);
    if (instr->object && instr->object->space == RF_SPACE_PRIVATE)
        u->stays[instr->object->id] |= u->varies[instr->args[0]->id];
    if (instr->op == RF_OP_FOR) {
        spread_through_for(u, instr);
        return;
    }
    for (int i = 0; i < carried.count; i++) vary_if(u, carried.params[i], true);
    for (int i = 0; i < instr->result_count; i++) vary_if(u, instr->results[i], true);
}

static void want(unroller *u, const rf_instr *value) {
    if (u->varies[value->id] || u->wanted[value->id]) return;
    u->wanted[value->id] = true;
    u->found |= value->op == RF_OP_FOR;
    RF_PUSH(u->arena, u->pending, value);
}

static void want_sources(unroller *u, const rf_instr *value) {
    for (int i = 0; i < value->arg_count - rf_carried_by(value).count; i++) want(u, value->args[i]);
    if (value->op == RF_OP_RESULT) want(u, rf_carried_by(value->target).params[value->bits]);
    if (value->op != RF_OP_PARAM) return;
    const rf_instr *loop = value->region->owner;
    want(u, loop);
    if (value->bits == 0) return;
    want(u, rf_carried_by(loop).initial[value->bits - 1]);
    want(u, u->jumps[loop->id].nexts.at[0]->args[value->bits - 1]);
}

static void want_index(const rf_instr *instr, void *context) {
    unroller *u = context;
    if (touches_small_array(instr) && !u->stays[instr->object->id]) want(u, instr->args[0]);
    while (u->pending.count) want_sources(u, u->pending.at[--u->pending.count]);
}

// The whole loop is a block for its exits, and each trip is a block for its NEXTs.
static bool unroll_for(rf_copier *c, const rf_instr *loop) {
    unroller *u = c->context;
    rf_builder *b = c->b;
    rf_instr **args = rf_copied_args(c, loop);
    int trips = count_trips(args);
    if (trips < 0 || trips > MOST_TRIPS || b->func->value_count > LARGEST_FUNCTION) return false;
    rf_carried carried = rf_carried_by(loop);
    rf_instr *whole = c->values[loop->id] = rf_ir_block(b), *index = args[0];
    rf_instr **values = args + RF_FOR_BOUNDS;
    for (int i = 0; i < trips; i++, index = rf_ir_op(b, ADD, index, args[2])) {
        rf_copy_bind(c, 1, loop->body[0]->params.at, &index);
        rf_copy_bind(c, carried.count, carried.params, values);
        rf_instr *trip = u->trip[loop->id] = rf_ir_block(b);
        rf_copy_region(c, loop->body[0]);
        rf_ir_close(b);
        if (!trip->results) break; // It never repeats.
        values = trip->results;
    }
    u->trip[loop->id] = NULL;
    rf_ir_exit(b, whole, carried.count, values);
    rf_ir_close(b);
    rf_copy_bind(c, loop->result_count, loop->results, whole->results);
    return u->unrolled = true;
}

static bool unroll(rf_copier *c, const rf_instr *instr) {
    const unroller *u = c->context;
    if (instr->op == RF_OP_FOR) return u->wanted[instr->id] && unroll_for(c, instr);
    if (instr->op != RF_OP_NEXT || !u->trip[instr->target->id]) return false;
    rf_ir_exit(c->b, u->trip[instr->target->id], instr->arg_count, rf_copied_args(c, instr));
    return true;
}

rf_func *rf_unroll_loops(rf_arena *arena, const rf_func *func) {
    size_t count = (size_t)func->value_count;
    unroller u = {.arena = arena,
                  .jumps = rf_find_jumps(arena, func),
                  .varies = RF_NEW(arena, bool, count),
                  .wanted = RF_NEW(arena, bool, count),
                  .stays = RF_NEW(arena, bool, (size_t)func->objects.count),
                  .trip = RF_NEW(arena, rf_instr *, count)};
    if (!measure(&u, &func->body, 1).has_arrays) return NULL;
    for (int i = 0; i < func->body.params.count; i++) vary_if(&u, func->body.params.at[i], true);
    do {
        u.spread = false;
        rf_ir_walk(&func->body, spread, &u);
    } while (u.spread);
    rf_ir_walk(&func->body, want_index, &u);
    rf_func *unrolled = u.found ? rf_rewrite(arena, func, unroll, &u) : NULL;
    return u.unrolled ? unrolled : NULL;
}
