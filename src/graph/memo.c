// A CPU's row does not stay in registers between passes. So what is dear to compute and needed in
// several, as the exponentials of a softmax are, is kept in a row of the task's own memory.
#include "graph/generate.h"

enum {
    DEAR = 10,         // As a math function is.
    LONGEST_ROW = 8192 // Stays in a core's own cache.
};

struct rf_memo {
    unsigned passes; // A bit for each that needs the term.
    bool given;      // It is there before the first.
    rf_object *row;  // NULL unless it is kept.
};

// ---- A task's own rows

rf_object *rf_own_row(rf_generator *g, rf_dtype type) {
    int64_t length = g->schedule.short_rows ? RF_SHORT_ROW * g->schedule.lanes : LONGEST_ROW;
    return rf_ir_object(&g->b, (rf_object){.space = RF_SPACE_PRIVATE,
                                           .type = rf_part_type(type),
                                           .count = length * rf_part_count(type)});
}

// Only short rows may be complex.
static rf_instr *slot_of(rf_generator *g, const rf_chunk *chunk, rf_dtype type, int part) {
    if (!g->schedule.short_rows) return chunk->reduced;
    rf_instr *first = rf_index_times(g, chunk->reduced, rf_part_count(type));
    return rf_index_times(g, rf_index_plus(g, first, part), g->schedule.lanes);
}

rf_pack rf_own_row_load(rf_generator *g, rf_object *row, const rf_chunk *chunk, rf_dtype type) {
    rf_pack value = {1, {{.type = type}}, NULL};
    for (int p = 0; p < rf_part_count(type); p++)
        value.at[0].part[p] =
            rf_ir_load(&g->b, row, slot_of(g, chunk, type, p), g->schedule.lanes, NULL);
    return value;
}

void rf_own_row_store(rf_generator *g, rf_object *row, const rf_chunk *chunk,
                      const rf_pack *value) {
    rf_number x = value->at[0];
    for (int p = 0; p < rf_part_count(x.type); p++)
        rf_ir_store(&g->b, row, slot_of(g, chunk, x.type, p),
                    rf_ir_splat(&g->b, x.part[p], g->schedule.lanes), NULL);
}

// ---- Terms in them

static struct rf_memo *memo_of(rf_generator *g, const rf_term *term) {
    if (!g->memos) g->memos = RF_NEW(g->b.arena, struct rf_memo, (size_t)g->stage->terms.count);
    return &g->memos[term->id];
}

// Short rows that do not lie end to end are loaded lane by lane.
static bool is_worth_keeping(const rf_generator *g, const rf_term *term) {
    if (term->kind == RF_TERM_LOAD)
        return g->schedule.short_rows && (term->axes & ~g->stage->reduced);
    return term->kind == RF_TERM_MAP && rf_is_float(term->node->type) &&
           rf_func_cost(term->node->as.map) >= DEAR;
}

static void note_use(rf_generator *g, const rf_term *term, int pass) {
    struct rf_memo *memo = memo_of(g, term);
    if (!(term->axes & g->stage->reduced) || memo->passes >> pass & 1) return;
    if (memo->passes && is_worth_keeping(g, term) && !memo->row)
        memo->row = rf_own_row(g, term->node->type);
    memo->passes |= 1U << pass;
    for (int i = 0; i < term->inputs.count && !memo->row; i++)
        note_use(g, term->inputs.at[i], pass);
}

void rf_memo_note_use(rf_generator *g, const rf_term *term, int pass) {
    if (rf_on_cpu(g) && !g->stage->columns && g->size.reduced <= LONGEST_ROW && pass < 32)
        note_use(g, term, pass);
}

void rf_memo_give(rf_generator *g, const rf_term *term, rf_object *row) {
    *memo_of(g, term) = (struct rf_memo){.given = true, .row = row};
}

static const struct rf_memo *kept(const rf_generator *g, const rf_term *term) {
    return g->memos && g->memos[term->id].row ? &g->memos[term->id] : NULL;
}

bool rf_memo_recall(rf_generator *g, const rf_chunk *chunk, const rf_term *term, rf_pack *value) {
    const struct rf_memo *memo = kept(g, term);
    if (!memo || (!memo->given && g->pass <= __builtin_ctz(memo->passes))) return false;
    *value = rf_own_row_load(g, memo->row, chunk, term->node->type);
    return true;
}

void rf_memo_keep(rf_generator *g, const rf_chunk *chunk, const rf_term *term,
                  const rf_pack *value) {
    const struct rf_memo *memo = kept(g, term);
    if (memo) rf_own_row_store(g, memo->row, chunk, value);
}
