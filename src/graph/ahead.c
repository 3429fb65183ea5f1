// A block that walks rows has so many registers that few others run beside it to hide its waits
// for memory. So it loads each row while it works on the one before. Loads return in order, so
// what every row shares is loaded once, rather than behind those.
#include "graph/generate.h"

enum {
    MOST_WORDS = 36,   // In a thread's registers.
    MOST_THREADS = 256 // A larger block has none to spare.
};

static int words_of(const rf_generator *g, const rf_term *term) {
    return g->schedule.chunks * g->schedule.lanes *
           (int)rf_divide_up((int64_t)rf_dtype_size(term->node->type), 4);
}

rf_ahead rf_choose_ahead(rf_generator *g, unsigned axes) {
    const rf_stage *stage = g->stage;
    rf_ahead ahead = {0};
    if (!g->schedule.on_chip || stage->tiled || g->schedule.reduced_threads > MOST_THREADS)
        return ahead;
    for (int i = 0, words = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind != RF_TERM_LOAD || term->axes != axes || term->complexity ||
            words + words_of(g, term) > MOST_WORDS)
            continue;
        words += words_of(g, term);
        RF_PUSH(g->b.arena, ahead.terms, term);
    }
    return ahead;
}

void rf_load_ahead(rf_generator *g, rf_ahead *ahead, rf_chunk *const *chunks) {
    int count = g->schedule.chunks;
    ahead->packs = RF_NEW(g->b.arena, rf_pack, (size_t)(count * ahead->terms.count));
    ahead->values.count = 0;
    for (int i = 0; i < count * ahead->terms.count; i++) {
        rf_pack *pack = &ahead->packs[i];
        *pack = rf_fetch(g, chunks[i % count], ahead->terms.at[i / count]);
        for (int c = 0; c < pack->count; c++)
            for (int p = 0; p < rf_part_count(pack->at[c].type); p++)
                RF_PUSH(g->b.arena, ahead->values, pack->at[c].part[p]);
    }
}

void rf_load_down_chunks(rf_generator *g, rf_chunk *const *chunks) {
    int lanes = g->schedule.lanes;
    if (!g->size.tiled || !g->size.columns || g->schedule.chunks != lanes ||
        (g->size.kept | g->size.reduced) % lanes)
        return;
    rf_chunk down = *chunks[0];
    down.along = RF_REDUCED;
    for (int i = 0; i < g->stage->terms.count; i++) {
        const rf_term *term = g->stage->terms.at[i];
        if (term->kind != RF_TERM_LOAD || term->axes != g->stage->reduced || term->complexity)
            continue;
        rf_pack pack = rf_fetch(g, &down, term);
        for (int c = 0; c < lanes; c++)
            chunks[c]->values[term->id] =
                rf_clone(g->b.arena, &(rf_pack){1, {rf_pack_at(&pack, c)}, NULL}, 1, sizeof pack);
    }
}

// Left to itself, the compiler loads the next row elsewhere and copies it as soon as this one is
// dead, which is to wait for it half a row early. It cannot see through these copies.
void rf_vacate(rf_generator *g, int count, rf_instr **carried) {
    rf_instr *always = rf_ir_cast(&g->b, rf_index_argument(g, 1), RF_BOOL);
    for (int i = 0; i < count; i++)
        carried[i] =
            rf_ir_op(&g->b, SELECT, always, carried[i], rf_ir_const(&g->b, carried[i]->type, 0));
}

void rf_take_ahead(rf_generator *g, const rf_ahead *ahead, rf_instr *const *carried,
                   rf_chunk *const *chunks) {
    int count = g->schedule.chunks;
    for (int i = 0; i < count * ahead->terms.count; i++) {
        rf_pack *pack = &ahead->packs[i];
        for (int c = 0; c < pack->count; c++)
            for (int p = 0; p < rf_part_count(pack->at[c].type); p++)
                pack->at[c].part[p] = *carried++;
        chunks[i % count]->values[ahead->terms.at[i / count]->id] = pack;
    }
}
