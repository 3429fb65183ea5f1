// Whether some stages are a chain, and how each then reads the arrays on its grid.
#include <stdlib.h>

#include "base/shape.h"
#include "graph/chain/parts.h"

enum {
    MOST_REACH = 8,
    SLACK = 2 * MOST_REACH, // By which an array may be shorter than the grid, as its interior is.
    SMALL_SHARE = 8         // Any other array is read at no more than this part of the points.
};

typedef struct {
    rf_algebra *algebra;
    rf_chain *chain;
    const bool *is_needed;
    rf_chain_step step;                // That is being traced.
    const rf_form *index[RF_MAX_RANK]; // Its point on the grid.
    const rf_node *set_aside;          // By the step before, or NULL.
} tracer;

// ---- The grid

static bool is_near(const rf_shape *shape, const rf_shape *grid) {
    bool near = shape->rank == grid->rank;
    for (int a = 0; a < grid->rank && near; a++)
        near = llabs(shape->dim[a] - grid->dim[a]) <= SLACK;
    return near;
}

static void cover(rf_shape *grid, const rf_shape *shape) {
    if (!is_near(shape, grid)) return;
    for (int a = 0; a < grid->rank; a++)
        if (shape->dim[a] > grid->dim[a]) grid->dim[a] = shape->dim[a];
}

static rf_shape grid_under(int count, rf_stage *const *stages) {
    rf_shape grid = stages[0]->outputs.at[0].node->shape;
    for (int i = 0; i < count; i++) {
        const rf_stage *stage = stages[i];
        cover(&grid, &stage->outputs.at[0].node->shape);
        for (int k = 0; k < stage->terms.count; k++)
            if (stage->terms.at[k]->kind == RF_TERM_LOAD)
                cover(&grid, &stage->terms.at[k]->node->shape);
    }
    return grid;
}

// ---- Fields

static rf_field *known_field(const tracer *t, const rf_node *node) {
    for (int i = 0; i < t->chain->fields.count; i++)
        if (t->chain->fields.at[i]->node == node) return t->chain->fields.at[i];
    return NULL;
}

static rf_field *add_field(tracer *t, const rf_node *node, bool loaded) {
    rf_field *field = RF_NEW(t->algebra->arena, rf_field, 1);
    *field = (rf_field){.node = node,
                        .id = t->chain->fields.count,
                        .first = t->chain->steps.count,
                        .last = t->chain->steps.count,
                        .loaded = loaded,
                        .stored = !loaded && t->is_needed[node->position]};
    RF_PUSH(t->algebra->arena, t->chain->fields, field);
    t->chain->arguments += loaded || field->stored;
    return field;
}

static void at_least(int *margin, int least) {
    if (*margin < least) *margin = least;
}

static const rf_field *read_field(tracer *t, const rf_node *node, const int *offset) {
    rf_field *field = known_field(t, node);
    if (!field) field = add_field(t, node, true);
    field->last = t->chain->steps.count;
    for (int a = 0; a < t->chain->grid.rank; a++) {
        field->shifted |= offset[a] != 0;
        at_least(&t->step.spoilt.before[a], field->spoilt.before[a] - offset[a]);
        at_least(&t->step.spoilt.after[a], field->spoilt.after[a] + offset[a]);
    }
    return field;
}

// ---- A step

// Whether the stage's axes run over a box of that shape, from `first`, in all of its outputs.
static bool fills_box(tracer *t, const rf_shape *box, const int64_t *first) {
    const rf_stage *stage = t->step.stage;
    const rf_shape *shape = &stage->outputs.at[0].node->shape;
    const rf_form *index[RF_MAX_RANK];
    if (!rf_stage_lay(t->algebra, stage, rf_stage_all(stage), box, ~0U, index)) return false;
    for (int a = 0; a < shape->rank; a++)
        index[a] = rf_form_add(t->algebra, index[a], 1, rf_form_constant(t->algebra, first[a]));
    const rf_form *address = rf_form_ravel(t->algebra, shape->rank, shape->dim, index);
    for (int i = 0; i < stage->outputs.count; i++)
        if (stage->outputs.at[i].address != address ||
            !rf_shape_equal(&stage->outputs.at[i].node->shape, shape))
            return false;
    return true;
}

// The step covers what the node does: an update's window, or else all of it.
static bool find_box(tracer *t, const rf_node *node) {
    const rf_stage *stage = t->step.stage;
    const rf_node *output = stage->outputs.at[0].node;
    rf_shape box = node->shape;
    for (int a = 0; a < box.rank && node->kind == RF_NODE_UPDATE; a++) {
        struct rf_window_axis axis = node->as.window->axis[a];
        t->step.first[a] = axis.start;
        box.dim[a] = axis.step ? node->as.window->shape.dim[axis.from] : 1;
    }
    if (!is_near(&node->shape, &t->chain->grid) ||
        !rf_stage_lay(t->algebra, stage, rf_stage_all(stage), &box, ~0U, t->index))
        return false;
    for (int a = 0; a < box.rank; a++) {
        if (node->shape.dim[a] > t->chain->grid.dim[a]) return false;
        t->step.count[a] = box.dim[a];
        t->index[a] =
            rf_form_add(t->algebra, t->index[a], 1, rf_form_constant(t->algebra, t->step.first[a]));
    }
    return node == output ? fills_box(t, &box, t->step.first)
                          : fills_box(t, &output->shape, (int64_t[RF_MAX_RANK]){0});
}

// Whether the load's index is the step's own and a small offset, modulo the grid.
static bool find_offset(const tracer *t, const rf_term *load, int *offset) {
    const rf_shape *grid = &t->chain->grid;
    if (!is_near(&load->node->shape, grid)) return false;
    for (int a = 0; a < grid->rank; a++) {
        const rf_form *apart = rf_form_add(t->algebra, load->index[a], -1, t->index[a]);
        int64_t extent = grid->dim[a], shift = (apart->constant % extent + extent) % extent;
        for (int i = 0; i < apart->count; i++)
            if (apart->summands[i].scale % extent) return false;
        if (shift > extent / 2) shift -= extent;
        if (llabs(shift) > MOST_REACH || load->node->shape.dim[a] > extent) return false;
        offset[a] = (int)shift;
    }
    return true;
}

static bool trace_load(tracer *t, const rf_term *load) {
    rf_tap tap = {.term = load};
    if (load->node == t->set_aside || find_offset(t, load, tap.offset)) {
        tap.field = read_field(t, load->node, tap.offset);
        RF_PUSH(t->algebra->arena, t->step.taps, tap);
        return true;
    }
    const rf_field *field = known_field(t, load->node);
    RF_PUSH(t->algebra->arena, t->step.others, load);
    t->chain->arguments += 1 + load->address->count;
    return (!field || field->loaded) &&
           rf_stage_points(load->stage, load->axes) <= rf_shape_size(&t->chain->grid) / SMALL_SHARE;
}

// Copies of a long function, such as a sine, overflow a GPU's instruction cache. And a CPU may
// round one differently for a vector and for a scalar.
static bool is_short(rf_op op, const rf_target *target) {
    switch (op) {
    case RF_OP_FMA:
    case RF_OP_FMIN:
    case RF_OP_FMAX:
    case RF_OP_SQRT:
    case RF_OP_FLOOR:
    case RF_OP_CEIL:
    case RF_OP_TRUNC:
    case RF_OP_RINT:
    case RF_OP_COPYSIGN: return true;
    case RF_OP_RSQRT:
    case RF_OP_EXP:
    case RF_OP_TANH: return !target->vector_bytes;
    default: return !rf_ops[op].function && op != RF_OP_LOOP && op != RF_OP_FOR;
    }
}

typedef struct {
    const rf_target *target;
    bool suits;
} survey;

// In a halo, a map meets values that the program would never give it, so it must have no effects.
static void survey_instr(const rf_instr *instr, void *context) {
    survey *s = context;
    s->suits &=
        !instr->object && rf_ops[instr->op].effect != RF_WRITES && is_short(instr->op, s->target);
}

static bool suits_a_chain(const tracer *t, const rf_func *map) {
    survey s = {t->chain->target, true};
    rf_ir_walk(&map->body, survey_instr, &s);
    return s.suits;
}

static bool trace_term(tracer *t, const rf_term *term) {
    switch (term->kind) {
    case RF_TERM_LOAD: return trace_load(t, term);
    case RF_TERM_ADDRESS:
        RF_PUSH(t->algebra->arena, t->step.others, term);
        t->chain->arguments += term->address->count;
        return true;
    case RF_TERM_FILL: t->chain->arguments += rf_part_count(term->node->type); return true;
    case RF_TERM_MAP: return suits_a_chain(t, term->node->as.map);
    default: return term->kind == RF_TERM_SAME || term->kind == RF_TERM_FOLD;
    }
}

// A gathered index has no fixed offset, so it is ruled out before any address is looked at.
static bool is_plain(const rf_stage *stage) {
    for (int i = 0; i < stage->terms.count; i++)
        if (stage->terms.at[i]->kind == RF_TERM_INDEX) return false;
    const rf_node *node = stage->outputs.at[0].node;
    if (node->kind != RF_NODE_UPDATE) return !stage->reduced && !stage->sealed;
    return !node->as.window->on_unset; // A tile would read the gaps in its base.
}

// Whether the stage only computes what the next puts in a small window, such as a boundary's row.
// That is then taken to lie where it is put.
static bool sets_aside(const tracer *t, const rf_stage *stage, const rf_stage *next) {
    const rf_node *node = stage->outputs.at[0].node, *update = next->outputs.at[0].node;
    return update->kind == RF_NODE_UPDATE && update->inputs[1] == node &&
           stage->outputs.count == 1 && !stage->sealed && !t->is_needed[node->position] &&
           !is_near(&node->shape, &t->chain->grid);
}

static bool trace_step(tracer *t, const rf_stage *stage, const rf_stage *next) {
    const rf_node *node = stage->outputs.at[0].node;
    bool aside = next && sets_aside(t, stage, next);
    t->step = (rf_chain_step){.stage = stage};
    if (!is_plain(stage) || !find_box(t, aside ? next->outputs.at[0].node : node)) return false;
    if (node->kind == RF_NODE_UPDATE)
        t->step.base = read_field(t, node->inputs[0], (int[RF_MAX_RANK]){0});
    for (int i = 0; i < stage->terms.count; i++)
        if (!trace_term(t, stage->terms.at[i])) return false;
    for (int i = 0; i < stage->outputs.count; i++) {
        rf_field *field = add_field(t, stage->outputs.at[i].node, false);
        field->spoilt = t->step.spoilt;
        RF_PUSH(t->algebra->arena, t->step.outputs, field);
    }
    RF_PUSH(t->algebra->arena, t->chain->steps, t->step);
    t->set_aside = aside ? node : NULL;
    return true;
}

rf_chain *rf_trace_chain(rf_algebra *algebra, int count, rf_stage *const *stages,
                         const bool *is_needed) {
    rf_chain *chain = RF_NEW(algebra->arena, rf_chain, 1);
    chain->target = &stages[0]->outputs.at[0].node->device->target;
    chain->grid = grid_under(count, stages);
    for (int a = 0; a < chain->grid.rank; a++)
        if (chain->grid.dim[a] > 1) chain->inner = a;
    tracer t = {.algebra = algebra, .chain = chain, .is_needed = is_needed};
    for (int i = 0; i < count; i++)
        if (!trace_step(&t, stages[i], i + 1 < count ? stages[i + 1] : NULL)) return NULL;
    return chain;
}
