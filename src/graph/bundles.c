// Rows that lie side by side in memory, as those of a transposed array do.
//
// The order of a sum does not depend on strides, so a thread has the same columns as ever. But it
// takes a bundle of neighbouring rows, which come in one access for each column, and holds the rest
// in registers while it works on the first.
#include "graph/generate.h"

static bool lies_side_by_side(rf_generator *g, const rf_term *term) {
    if (term->kind != RF_TERM_LOAD || term->axes != rf_stage_all(g->stage) || term->complexity)
        return false;
    const rf_form *address = rf_form_substitute(g->algebra, term->address, g->flat);
    return rf_lane_stride(address, RF_KEPT) == 1 &&
           rf_lane_stride(address, RF_REDUCED) >= RF_TURNED_SIDE;
}

int rf_survey_bundles(rf_generator *g) {
    int bytes = 0;
    for (int i = 0; i < g->stage->terms.count; i++)
        if (lies_side_by_side(g, g->stage->terms.at[i]))
            bytes += (int)rf_dtype_size(g->stage->terms.at[i]->node->type);
    return bytes;
}

rf_bundle rf_bundle_new(rf_generator *g) {
    rf_bundle bundle = {0};
    for (int i = 0; i < g->stage->terms.count && g->schedule.bundles; i++) {
        const rf_term *term = g->stage->terms.at[i];
        if (!lies_side_by_side(g, term)) continue;
        RF_PUSH(g->b.arena, bundle.terms, term);
        rf_global(g, term->node, false)->whole_lines = true;
        int parts = g->schedule.chunks * g->schedule.lanes * rf_part_count(term->node->type);
        for (int v = 0; v < (RF_BUNDLE - 1) * parts; v++)
            RF_PUSH(g->b.arena, bundle.later,
                    rf_ir_const(&g->b, rf_part_type(term->node->type), 0));
    }
    return bundle;
}

// The lanes of the result run down the rows.
static rf_pack fetch_column(rf_generator *g, const rf_chunk *chunk, const rf_term *term, int lane) {
    rf_chunk column = *chunk;
    column.along = RF_KEPT;
    column.reduced = rf_index_plus(g, chunk->reduced, lane);
    int lanes = g->schedule.lanes;
    g->schedule.lanes = RF_BUNDLE;
    rf_pack pack = rf_fetch(g, &column, term);
    g->schedule.lanes = lanes;
    return pack;
}

// Lists of values run by term, chunk, lane and part, and last by row.
static void fetch_bundle(rf_generator *g, const rf_bundle *bundle, rf_chunk *const *chunks,
                         rf_instr **values) {
    int lanes = g->schedule.lanes, each = g->schedule.chunks * lanes;
    for (int i = 0; i < bundle->terms.count * each; i++) {
        rf_pack column =
            fetch_column(g, chunks[i % each / lanes], bundle->terms.at[i / each], i % lanes);
        for (int p = 0; p < rf_part_count(column.at[0].type); p++)
            for (int row = 0; row < RF_BUNDLE; row++) *values++ = rf_pack_at(&column, row).part[p];
    }
}

static void give_first_row(rf_generator *g, const rf_bundle *bundle, rf_chunk *const *chunks,
                           rf_instr *const *values) {
    for (int i = 0; i < bundle->terms.count * g->schedule.chunks; i++) {
        const rf_term *term = bundle->terms.at[i / g->schedule.chunks];
        rf_pack *pack = chunks[i % g->schedule.chunks]->values[term->id] =
            RF_NEW(g->b.arena, rf_pack, 1);
        pack->count = g->schedule.lanes;
        for (int lane = 0; lane < pack->count; lane++) {
            pack->at[lane].type = term->node->type;
            for (int p = 0; p < rf_part_count(term->node->type); p++, values += RF_BUNDLE)
                pack->at[lane].part[p] = *values;
        }
    }
}

void rf_take_from_bundle(rf_generator *g, const rf_bundle *bundle, rf_instr *is_first,
                         rf_instr **later, rf_chunk *const *chunks) {
    rf_builder *b = &g->b;
    int count = bundle->later.count / (RF_BUNDLE - 1) * RF_BUNDLE;
    rf_instr **values = RF_NEW(b->arena, rf_instr *, (size_t)count),
             *branch = rf_ir_if(b, is_first);
    fetch_bundle(g, bundle, chunks, values);
    rf_ir_exit(b, branch, count, values);
    rf_ir_else(b);
    // Nothing reads the last row again, so it may as well be repeated.
    for (int i = 0; i < count; i++) values[i] = later[i - (i + 1) / RF_BUNDLE];
    rf_ir_exit(b, branch, count, values);
    rf_ir_close(b);
    give_first_row(g, bundle, chunks, branch->results);
    for (int i = 0; i < count; i++)
        if (i % RF_BUNDLE) *later++ = branch->results[i];
}
