// A CPU's task is loops over a tile, with neighbours along x in the lanes of vectors.
#include <assert.h>
#include <string.h>

#include "ir/number.h"
#include "passes/shape/split.h"

// Above this, a second copy of a thread for the ends of rows costs more to compile than it gains.
enum { COPIED_COST = 300 };

static rf_instr *int32(rf_frame *f, int value) { return rf_ir_int(&f->b, RF_I32, value); }

static rf_instr *consecutive(rf_frame *f, rf_instr *first) {
    return rf_ir_op(&f->b, ADD, first, rf_ir_lane_id(&f->b, first->type, f->mapping->lanes));
}

// ---- Kernels that do not see blocks

static void run_stretch(rf_frame *f, rf_instr *first, rf_instr *end, bool whole) {
    rf_builder *b = &f->b;
    rf_instr *x = consecutive(f, rf_open_for(f, first, end, f->mapping->lanes));
    f->positions[RF_AT_GLOBAL][0] = x;
    rf_run_threads(f, f->thread, f->mapping->lanes,
                   whole ? rf_ir_int(b, RF_BOOL, true) : rf_ir_op(b, LT, x, end));
    rf_close_for(f);
}

static void run_rows(rf_frame *f) {
    int lanes = f->mapping->lanes;
    for (int axis = f->mapping->rank - 1; axis > 0; axis--)
        f->positions[RF_AT_GLOBAL][axis] =
            rf_open_for(f, rf_tile_start(f, axis), rf_tile_end(f, axis, RF_MEASURE_THREADS), 1);
    rf_instr *first = rf_tile_start(f, 0), *end = rf_tile_end(f, 0, RF_MEASURE_THREADS);
    if (lanes > 1 && f->traits.cost < COPIED_COST) {
        rf_instr *rest = rf_ir_op(&f->b, AND, end, rf_frame_int(f, -lanes));
        run_stretch(f, first, rest, true);
        first = rest;
    }
    run_stretch(f, first, end, lanes == 1);
    for (int axis = 1; axis < f->mapping->rank; axis++) rf_close_for(f);
}

// ---- Kernels that do

// A block's threads as rows, each padded to whole vectors. Warps run on from one row to the next.
typedef struct {
    rf_frame *f;
    rf_instr *block[3];
    bool one_row;
    int rows, row_threads, row_slots;
    rf_split_thread split;
} block_runner;

static block_runner arrange_block(rf_frame *f) {
    const int *block = f->mapping->block;
    int lanes = f->mapping->lanes, rows = block[1] * block[2];
    block_runner r = {.f = f, .one_row = rows > 1 && f->traits.uses_warps && block[0] % lanes};
    r.rows = r.one_row ? 1 : rows;
    r.row_threads = block[0] * rows / r.rows;
    r.row_slots = (r.row_threads + lanes - 1) / lanes * lanes;
    return r;
}

// Opens the loops over a block's threads. Gives their slots, and sets which of them start.
static rf_instr *open_threads(const block_runner *r, rf_instr **active) {
    rf_frame *f = r->f;
    rf_builder *b = &f->b;
    const int *block = f->mapping->block;
    rf_instr *row = rf_open_for(f, int32(f, 0), int32(f, r->rows), 1);
    rf_instr *x =
        consecutive(f, rf_open_for(f, int32(f, 0), int32(f, r->row_threads), f->mapping->lanes));
    rf_instr *extents[] = {int32(f, block[0]), int32(f, block[1]), int32(f, block[2]), int32(f, 1)};
    rf_instr *thread[4] = {x};
    if (r->one_row)
        rf_unravel(b, x, f->mapping->rank, extents, thread);
    else
        rf_unravel(b, row, f->mapping->rank - 1, extents + 1, thread + 1);
    *active = rf_place_thread(f, r->block, thread);
    if (r->row_slots > r->row_threads)
        *active = rf_ir_op(b, AND, *active, rf_ir_op(b, LT, x, int32(f, r->row_threads)));
    return rf_ir_op(b, ADD, rf_ir_op(b, MUL, row, int32(f, r->row_slots)), x);
}

static void run_phase(const block_runner *r, int number) {
    rf_frame *f = r->f;
    rf_builder *b = &f->b;
    const rf_split_thread *split = &r->split;
    rf_instr **slot = f->args + f->thread->body.params.count, *active;
    for (int i = 0; i < split->common.count; i++) {
        rf_object *home = f->objects[split->common.at[i]];
        slot[1 + i] =
            number ? rf_ir_load(b, home, int32(f, 0), 1, NULL) : rf_ir_const(b, home->type, 0);
    }
    *slot = open_threads(r, &active);
    if (number && split->awaited) {
        int lanes = f->mapping->lanes;
        rf_instr *first = rf_ir_pick(b, *slot, 0, 1, 1);
        rf_instr *awaited = rf_ir_load(b, f->objects[split->awaited], first, lanes, NULL);
        active = rf_ir_op(b, AND, active, rf_ir_op(b, EQ, awaited, int32(f, number)));
    }
    rf_run_threads(f, split->phases.at[number], f->mapping->lanes, active);
    rf_close_for(f);
    rf_close_for(f);
}

// After the first, whichever phase the threads have stopped for, until none has.
static void run_phases(const block_runner *r) {
    rf_frame *f = r->f;
    rf_builder *b = &f->b;
    rf_object *next = f->objects[r->split.next];
    int count = f->thread->result_count;
    rf_ir_store(b, next, int32(f, 0), int32(f, 0), NULL);
    run_phase(r, 0);
    rf_instr *loop = rf_ir_loop(b, count, f->totals), **before = rf_carried_by(loop).params;
    rf_instr *chosen = rf_ir_load(b, next, int32(f, 0), 1, NULL);
    rf_ir_store(b, next, int32(f, 0), int32(f, 0), NULL);
    for (int number = 1; number < r->split.phases.count; number++) {
        f->totals = before;
        rf_ir_if(b, rf_ir_op(b, EQ, chosen, int32(f, number)));
        run_phase(r, number);
        rf_ir_next(b, loop, count, f->totals);
        rf_ir_close(b);
    }
    rf_ir_exit(b, loop, count, before);
    rf_ir_close(b);
    f->totals = loop->results;
}

// Gives the frame the phases' further params and objects.
static void split_thread(block_runner *r) {
    rf_frame *f = r->f;
    rf_arena *arena = f->b.arena;
    int params = f->thread->body.params.count, first_position = params - 3 * RF_AT_KINDS;
    bool *varying = RF_NEW(arena, bool, (size_t)params);
    for (int axis = 0; axis < 3; axis++)
        varying[first_position + 3 * RF_AT_THREAD + axis] =
            varying[first_position + 3 * RF_AT_GLOBAL + axis] = true;
    r->split = rf_split(f, varying, r->rows * r->row_slots);
    assert(r->split.phases.at);

    rf_instr **args = RF_NEW(arena, rf_instr *, (size_t)r->split.phases.at[0]->body.params.count);
    f->args = memcpy(args, f->args, (size_t)params * sizeof(rf_instr *));
    f->positions = (rf_instr * (*)[3])(args + first_position);
    rf_object **objects = RF_NEW(arena, rf_object *, (size_t)r->split.objects.count);
    f->objects =
        memcpy(objects, f->objects, (size_t)f->thread->objects.count * sizeof(rf_object *));
}

// A task runs one block at a time, so what a block shares is the task's own.
static void adopt_objects(rf_frame *f, const rf_func *part) {
    for (int i = 0; i < part->objects.count; i++) {
        rf_object object = *part->objects.at[i];
        if (object.space == RF_SPACE_PRIVATE || f->objects[i]) continue;
        if (object.space == RF_SPACE_SHARED) object.space = RF_SPACE_PRIVATE;
        f->objects[i] = rf_ir_object(&f->b, object);
    }
}

static void run_blocks(rf_frame *f) {
    block_runner r = arrange_block(f);
    bool splits = f->traits.has_barriers;
    if (splits) split_thread(&r);
    adopt_objects(f, splits ? r.split.phases.at[0] : f->thread);
    for (int axis = f->mapping->rank - 1; axis >= 0; axis--)
        r.block[axis] =
            rf_open_for(f, rf_tile_start(f, axis), rf_tile_end(f, axis, RF_MEASURE_BLOCKS), 1);
    if (splits) {
        run_phases(&r);
    } else {
        rf_instr *active;
        open_threads(&r, &active);
        rf_run_threads(f, f->thread, f->mapping->lanes, active);
        rf_close_for(f);
        rf_close_for(f);
    }
    for (int axis = 0; axis < f->mapping->rank; axis++) rf_close_for(f);
}

void rf_shape_for_cpu(rf_frame *f) {
    rf_builder *b = &f->b;
    int lanes = f->mapping->lanes, count = f->thread->result_count;
    for (int i = 0; i < count; i++) f->totals[i] = rf_ir_splat(b, f->totals[i], lanes);
    if (lanes > 1) f->thread = rf_hoist_invariants(b->arena, f->thread);
    if (f->traits.sees_blocks) {
        run_blocks(f);
    } else {
        adopt_objects(f, f->thread);
        run_rows(f);
    }
    for (int i = 0; i < count; i++)
        rf_ir_store(b, f->partials[i], f->tile_number,
                    rf_fold_vector(b, f->kernel->combine[i], f->totals[i]), NULL);
}
