// An index is taken apart as a sum of strides times coordinates: the thread's position, and the
// trips of the loops around it. Strides and extents are often params, so they are compared at run
// time. Signed indices are taken not to overflow, as in C.
#include "passes/derive/grid.h"

#include "passes/derive/structure.h"

enum { AXES = 3, MOST_LOOPS = 4, MOST_TERMS = 64 };

static rf_rank rank(rf_builder *b, rf_op id, rf_op count) {
    rf_rank total = {rf_ir_position(b, id, 0), rf_ir_position(b, count, 0)};
    for (int axis = 1; axis < AXES; axis++) {
        rf_instr *before = rf_ir_op(b, MUL, rf_ir_position(b, id, axis), total.count);
        total.id = rf_ir_op(b, ADD, total.id, before);
        total.count = rf_ir_op(b, MUL, total.count, rf_ir_position(b, count, axis));
    }
    return total;
}

rf_rank rf_rank_in_grid(rf_builder *b) { return rank(b, RF_OP_GLOBAL_ID, RF_OP_GLOBAL_COUNT); }
rf_rank rf_rank_in_block(rf_builder *b) { return rank(b, RF_OP_THREAD_ID, RF_OP_BLOCK_DIM); }

typedef struct {
    rf_variance *variances;
    int shared_globals;
} tracer;

static void trace(const rf_instr *instr, void *context) {
    tracer *t = context;
    const rf_object *object = instr->object;
    bool repeatable = object ? !object->written && (object->data || object->id < t->shared_globals)
                             : rf_ops[instr->op].effect == RF_PURE;
    bool position =
        instr->op == RF_OP_THREAD_ID || instr->op == RF_OP_BLOCK_ID || instr->op == RF_OP_GLOBAL_ID;
    rf_variance variance = !repeatable ? RF_FROM_ANYTHING
                           : position  ? RF_FROM_POSITION
                                       : RF_FROM_PARAMS;
    for (int i = 0; i < instr->arg_count; i++)
        if (t->variances[instr->args[i]->id] > variance)
            variance = t->variances[instr->args[i]->id];
    t->variances[instr->id] = object && variance == RF_FROM_POSITION ? RF_FROM_ANYTHING : variance;
    for (int i = 0; i < instr->result_count; i++)
        t->variances[instr->results[i]->id] = RF_FROM_ANYTHING;
    for (int i = 0; instr->body[0] && i < instr->body[0]->params.count; i++)
        t->variances[instr->body[0]->params.at[i]->id] = RF_FROM_ANYTHING;
}

rf_variance *rf_find_variances(rf_arena *arena, const rf_func *func, int shared_globals) {
    tracer t = {RF_NEW(arena, rf_variance, (size_t)func->value_count), shared_globals};
    rf_ir_walk(&func->body, trace, &t);
    return t.variances;
}

// Both are int64s. A loop's trips only matter for how far they reach.
typedef struct {
    rf_instr *stride, *count;
    const rf_instr *loop;
} coordinate;

typedef struct {
    rf_copier *c;
    const rf_variance *variances;
    rf_instr *global[AXES], *thread[AXES], *block[AXES]; // Strides.
    bool uses_blocks;
    coordinate coordinates[2 * AXES + MOST_LOOPS];
    int count, terms;
} sum;

static rf_instr *int64(rf_builder *b, int64_t value) { return rf_ir_int(b, RF_I64, value); }
static rf_instr *wide(rf_builder *b, rf_instr *x) { return rf_ir_cast(b, x, RF_I64); }

static bool is_uniform(const sum *s, const rf_instr *value) {
    return s->variances[value->id] == RF_FROM_PARAMS;
}

static rf_instr *scaled(const sum *s, rf_instr *factor, const rf_instr *uniform) {
    return rf_ir_op(s->c->b, MUL, factor, wide(s->c->b, rf_copied(s->c, uniform)));
}

static bool grow(const sum *s, rf_instr **stride, rf_instr *factor) {
    *stride = rf_ir_op(s->c->b, ADD, *stride, factor);
    return true;
}

static bool add_term(sum *s, const rf_instr *value, rf_instr *factor);

static bool add_counter(sum *s, const rf_instr *counter, rf_instr *factor) {
    rf_builder *b = s->c->b;
    const rf_instr *loop = counter->region->owner;
    rf_instr *const *bounds = loop->args;
    if (loop->op != RF_OP_FOR || counter->bits || !is_uniform(s, bounds[2])) return false;
    int i = 0;
    while (i < s->count && s->coordinates[i].loop != loop) i++;
    if (i == MOST_LOOPS) return false;
    if (i == s->count) {
        bool known = is_uniform(s, bounds[0]) && is_uniform(s, bounds[1]);
        rf_instr *trips = known ? rf_count_trips(b, rf_copied_args(s->c, loop)) : NULL;
        s->coordinates[s->count++] = (coordinate){int64(b, 0), trips, loop};
    }
    grow(s, &s->coordinates[i].stride, scaled(s, factor, bounds[2]));
    return add_term(s, bounds[0], factor);
}

// Adds factor * value, if that is affine.
static bool add_term(sum *s, const rf_instr *value, rf_instr *factor) {
    if (is_uniform(s, value)) return true;
    if (++s->terms > MOST_TERMS || !rf_is_integer(value->type) || rf_dtype_size(value->type) < 4)
        return false;
    rf_builder *b = s->c->b;
    rf_instr *const *x = value->args;
    s->uses_blocks |= value->op == RF_OP_THREAD_ID || value->op == RF_OP_BLOCK_ID;
    switch (value->op) {
    case RF_OP_GLOBAL_ID: return grow(s, &s->global[value->bits], factor);
    case RF_OP_THREAD_ID: return grow(s, &s->thread[value->bits], factor);
    case RF_OP_BLOCK_ID: return grow(s, &s->block[value->bits], factor);
    case RF_OP_PARAM: return add_counter(s, value, factor);
    case RF_OP_CAST: return add_term(s, x[0], factor);
    case RF_OP_NEG:
    case RF_OP_NOT: return add_term(s, x[0], rf_ir_op(b, NEG, factor));
    case RF_OP_ADD: return add_term(s, x[0], factor) && add_term(s, x[1], factor);
    case RF_OP_SUB: return add_term(s, x[0], factor) && add_term(s, x[1], rf_ir_op(b, NEG, factor));
    case RF_OP_MUL: {
        int side = is_uniform(s, x[1]);
        return value->type != RF_U32 && is_uniform(s, x[side]) &&
               add_term(s, x[!side], scaled(s, factor, x[side]));
    }
    default: return false;
    }
}

static void add_axis(sum *s, rf_instr *stride, rf_op count, int axis) {
    rf_builder *b = s->c->b;
    s->coordinates[s->count++] =
        (coordinate){stride, wide(b, rf_ir_position(b, count, axis)), NULL};
}

static void add_axes(sum *s) {
    rf_builder *b = s->c->b;
    for (int axis = 0; axis < AXES; axis++) {
        rf_instr *global = s->global[axis];
        if (!s->uses_blocks) {
            add_axis(s, global, RF_OP_GLOBAL_COUNT, axis);
            continue;
        }
        rf_instr *across =
            rf_ir_op(b, MUL, global, wide(b, rf_ir_position(b, RF_OP_BLOCK_DIM, axis)));
        add_axis(s, rf_ir_op(b, ADD, s->thread[axis], global), RF_OP_BLOCK_DIM, axis);
        add_axis(s, rf_ir_op(b, ADD, s->block[axis], across), RF_OP_BLOCK_COUNT, axis);
    }
}

// Whether one step of a coordinate goes further than all the finer ones can go together.
static rf_instr *clears_finer(const sum *s, const coordinate *own) {
    rf_builder *b = s->c->b;
    rf_instr *step = rf_ir_op(b, ABS, own->stride), *zero = int64(b, 0), *reach = zero;
    for (const coordinate *other = s->coordinates; other < s->coordinates + s->count; other++) {
        if (other == own) continue;
        rf_instr *size = rf_ir_op(b, ABS, other->stride), *span = step;
        if (other->count)
            span = rf_ir_op(b, MUL, size, rf_ir_op(b, SUB, other->count, int64(b, 1)));
        reach =
            rf_ir_op(b, ADD, reach, rf_ir_op(b, SELECT, rf_ir_op(b, LE, size, step), span, zero));
    }
    rf_instr *clears = rf_ir_op(b, LT, reach, step);
    return own->count ? rf_ir_op(b, OR, rf_ir_op(b, LE, own->count, int64(b, 1)), clears) : clears;
}

rf_instr *rf_is_distinct(rf_copier *c, const rf_variance *variances, const rf_instr *index) {
    rf_builder *b = c->b;
    sum s = {.c = c, .variances = variances};
    for (int axis = 0; axis < AXES; axis++)
        s.global[axis] = s.thread[axis] = s.block[axis] = int64(b, 0);
    bool affine = add_term(&s, index, int64(b, 1));
    bool has_position = false;
    for (int axis = 0; axis < AXES; axis++)
        has_position |= s.uses_blocks || s.global[axis] != int64(b, 0);
    rf_instr *distinct = rf_ir_int(b, RF_BOOL, affine && has_position);
    if (!affine || !has_position) return distinct;
    add_axes(&s);
    for (int i = 0; i < s.count; i++)
        distinct = rf_ir_op(b, AND, distinct, clears_finer(&s, &s.coordinates[i]));
    return distinct;
}
