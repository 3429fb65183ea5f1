// A kernel's threads are a GPU's own, and their results meet in a fixed tree.
#include "passes/shape/frame.h"

static rf_instr *int32(rf_frame *f, int value) { return rf_ir_int(&f->b, RF_I32, value); }

// For a kernel with no results, whose tile is one group for each of the block's threads.
static void run_tile_in_step(rf_frame *f, rf_instr *const thread[3]) {
    rf_builder *b = &f->b;
    const rf_mapping *m = f->mapping;
    rf_instr *starts = rf_ir_int(b, RF_BOOL, true);
    for (int axis = 0; axis < m->rank; axis++) {
        int together = axis == m->along ? m->together : 1;
        rf_instr *within = rf_ir_op(b, MUL, rf_ir_cast(b, thread[axis], f->type),
                                    rf_frame_int(f, m->apart == 1 ? together : 1));
        rf_instr *corner =
            rf_ir_op(b, MUL, f->tile[axis], rf_frame_int(f, (int64_t)m->block[axis] * together));
        rf_instr *first = f->positions[RF_AT_GLOBAL][axis] = rf_ir_op(b, ADD, corner, within);
        starts =
            rf_ir_op(b, AND, starts, rf_ir_op(b, LT, first, f->measures[RF_MEASURE_THREADS][axis]));
    }
    rf_ir_if(b, starts);
    rf_run_in_step(f, f->measures[RF_MEASURE_THREADS][m->along]);
    rf_ir_close(b);
}

// A block sweeps its tile, so that neighbouring threads stay on neighbouring trips. The loops need
// no guard, which lets the compiler unroll them and keep several loads in flight.
static void sweep_tile(rf_frame *f, rf_instr *const thread[3]) {
    rf_builder *b = &f->b;
    for (int axis = f->mapping->rank - 1; axis >= 0; axis--) {
        rf_instr *first =
            rf_ir_op(b, ADD, rf_tile_start(f, axis), rf_ir_cast(b, thread[axis], f->type));
        int step = f->mapping->block[axis] * (axis == f->mapping->along ? f->mapping->together : 1);
        f->positions[RF_AT_GLOBAL][axis] =
            rf_open_for(f, first, rf_tile_end(f, axis, RF_MEASURE_THREADS), step);
    }
    if (f->mapping->together > 1)
        rf_run_in_step(f, rf_tile_end(f, f->mapping->along, RF_MEASURE_THREADS));
    else
        rf_run_threads(f, f->thread, 1, rf_ir_int(b, RF_BOOL, true));
    for (int axis = 0; axis < f->mapping->rank; axis++) rf_close_for(f);
}

// Right in the first thread of each warp.
static rf_instr *warp_total(rf_frame *f, int result, rf_instr *place) {
    rf_builder *b = &f->b;
    int threads = b->func->block_threads;
    rf_instr *total = f->totals[result];
    for (int apart = f->mapping->warp / 2; apart > 0; apart /= 2) {
        if (apart >= threads) continue;
        rf_instr *both = rf_combine(f, result, total, rf_ir_shuffle_xor(b, total, int32(f, apart)));
        rf_instr *exists =
            rf_ir_op(b, LT, rf_ir_op(b, XOR, place, int32(f, apart)), int32(f, threads));
        total = threads % f->mapping->warp ? rf_ir_op(b, SELECT, exists, both, total) : both;
    }
    return total;
}

static void store_block_totals(rf_frame *f, rf_instr *place) {
    rf_builder *b = &f->b;
    int count = f->thread->result_count, warp = f->mapping->warp;
    int warps = (b->func->block_threads + warp - 1) / warp;
    rf_instr **totals = RF_NEW(b->arena, rf_instr *, (size_t)count);
    rf_object **by_warp = RF_NEW(b->arena, rf_object *, (size_t)count);
    for (int i = 0; i < count; i++) totals[i] = warp_total(f, i, place);
    if (warps > 1) {
        rf_ir_if(b, rf_ir_op(b, EQ, rf_ir_op(b, AND, place, int32(f, warp - 1)), int32(f, 0)));
        for (int i = 0; i < count; i++) {
            by_warp[i] = rf_ir_object(
                b, (rf_object){.space = RF_SPACE_SHARED, .type = totals[i]->type, .count = warps});
            rf_ir_store(b, by_warp[i], rf_ir_op(b, DIV, place, int32(f, warp)), totals[i], NULL);
        }
        rf_ir_close(b);
        rf_ir_barrier(b);
    }
    rf_ir_if(b, rf_ir_op(b, EQ, place, int32(f, 0)));
    for (int i = 0; i < count; i++) {
        for (int w = 1; w < warps; w++)
            totals[i] =
                rf_combine(f, i, totals[i], rf_ir_load(b, by_warp[i], int32(f, w), 1, NULL));
        rf_ir_store(b, f->partials[i], f->tile_number, totals[i], NULL);
    }
    rf_ir_close(b);
}

static void store_thread_totals(rf_frame *f, rf_instr *place) {
    rf_builder *b = &f->b;
    rf_instr *first = rf_ir_op(b, MUL, rf_ir_cast(b, f->tile_number, RF_I64),
                               rf_ir_int(b, RF_I64, b->func->block_threads));
    rf_instr *index = rf_ir_op(b, ADD, first, rf_ir_cast(b, place, RF_I64));
    for (int i = 0; i < f->thread->result_count; i++)
        rf_ir_store(b, f->partials[i], index, f->totals[i], NULL);
}

void rf_shape_for_gpu(rf_frame *f) {
    rf_builder *b = &f->b;
    const int *block = f->mapping->block;
    b->func->block_threads = block[0] * block[1] * block[2];
    rf_instr *thread[3], *place = int32(f, 0);
    for (int axis = 2; axis >= 0; axis--) {
        b->func->block_shape[axis] = block[axis];
        thread[axis] = block[axis] > 1 ? rf_ir_position(b, RF_OP_THREAD_ID, axis) : int32(f, 0);
        place = rf_ir_op(b, ADD, rf_ir_op(b, MUL, place, int32(f, block[axis])), thread[axis]);
    }
    if (f->mapping->tiled)
        sweep_tile(f, thread);
    else if (f->mapping->together > 1)
        run_tile_in_step(f, thread);
    else
        rf_run_threads(f, f->thread, 1, rf_place_thread(f, f->tile, thread));
    if (!f->thread->result_count) return;
    (rf_totals_by_thread(&f->traits, f->mapping) ? store_thread_totals : store_block_totals)(f,
                                                                                             place);
}
