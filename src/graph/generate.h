// The parts of the generator of array kernels: what a stage needs (needs.c), addresses and memory
// (access.c, stretches.c, narrow.c, short_rows.c), the values of terms (terms.c, memo.c, ahead.c,
// bundles.c), reductions (totals.c), and the loops and threads around them (generate.c, walk.c,
// maps.c).
#ifndef RF_GRAPH_GENERATE_H
#define RF_GRAPH_GENERATE_H

#include "graph/stage.h"
#include "ir/number.h"

// The two axes that a stage's are flattened into, as bits of a form's `axes`.
enum { RF_KEPT = 1 << RF_MAX_AXES, RF_REDUCED = 2 << RF_MAX_AXES };

enum { RF_MAX_COPIES = 16 };

// A term's value in every lane of a chunk: on a CPU one vector, and on a GPU a scalar for each
// lane. Either may be a single scalar, where the lanes agree.
typedef struct {
    int count;
    rf_number at[RF_MAX_COPIES];
    rf_object *staged; // For a vector of indices: the same in memory, to be read lane by lane.
} rf_pack;

// Consecutive points that a thread handles together.
typedef struct rf_chunk {
    rf_instr *kept, *reduced; // The position of the first.
    unsigned along;           // The axis that its lanes run along; 0 if it has only one.

    // At a ragged end a chunk is moved to where there are elements, so that nothing is ever
    // computed from made-up values. These say which of its results count; NULL means all.
    rf_instr *valid;   // On a GPU: all or none.
    rf_instr *repeats; // On a CPU: this many first lanes belong to the chunk before.

    struct rf_chunk *stretch; // The first of a stretch that it lies within, or NULL.
    struct rf_chunk *row;     // Where terms that are constant along the reduced axis live, or NULL.
    rf_pack **values;         // By term.
} rf_chunk;

typedef struct {
    rf_builder b;
    rf_algebra *algebra;
    const rf_stage *stage;
    const rf_target *target;
    rf_reduction_size size;
    rf_schedule schedule;
    rf_dtype index_type;
    rf_instr *backward; // Whether its blocks are numbered from the last; NULL if they never are.
    const rf_form *flat[RF_MAX_AXES]; // Each of the stage's axes, in terms of the flat two.

    rf_arena *lasting;
    rf_planned_launch *launch;
    RF_LIST(rf_object *) globals; // Beside launch->globals.
    rf_dict sizes;
    RF_LIST(const rf_term *) turned; // See tiles.c and sweeps.c.
    int barriers;
    int *passes_before;    // By term: one more than rf_passes_before, once that is known.
    int pass;              // Over the reduced axis, that is being built.
    struct rf_memo *memos; // By term, or NULL.
    rf_object **set_aside; // By output, or NULL. See short_rows.c.
    bool is_stencil, by_stretches;
} rf_generator;

static inline bool rf_on_cpu(const rf_generator *g) { return g->target->vector_bytes != 0; }
static inline rf_number rf_pack_at(const rf_pack *pack, int copy) {
    return pack->at[copy % pack->count];
}

// needs.c. The passes over the reduced axis are counted first.
int rf_count_passes(rf_generator *g);
int rf_passes_before(rf_generator *g, const rf_term *term); // That must be over before it is known.
rf_workload rf_workload_of(const rf_generator *g, int passes);
rf_dtype rf_index_type_for(const rf_generator *g);

// access.c
rf_instr *rf_index_constant(rf_generator *g, int64_t value);
rf_instr *rf_argument(rf_generator *g, rf_dtype type, uint64_t bits);
rf_instr *rf_index_argument(rf_generator *g, int64_t value);
rf_instr *rf_index_plus(rf_generator *g, rf_instr *x, int64_t constant);
rf_instr *rf_index_times(rf_generator *g, rf_instr *x, int64_t constant);
rf_instr *rf_index_divide(rf_generator *g, rf_instr *x, int64_t divisor);
rf_instr *rf_position(rf_generator *g, rf_op op, int axis); // As an index.
rf_object *rf_global(rf_generator *g, const rf_node *node, bool record);

rf_instr *rf_extent_value(rf_generator *g, int64_t extent);
rf_instr *rf_variable_at(rf_generator *g, rf_chunk *chunk, const rf_variable *v, rf_instr *lane);
rf_instr *rf_form_at(rf_generator *g, rf_chunk *chunk, const rf_form *form, rf_instr *lane);
int64_t rf_lane_stride(const rf_form *form, unsigned along); // With every quotient held still.

// A LOAD or ADDRESS term.
rf_pack rf_fetch(rf_generator *g, rf_chunk *chunk, const rf_term *term);

// Whether the row that a CPU's scatter adds to is this task's. Every task looks at every index, and
// the rows are dealt among them, so each element has its additions in order and needs no atomics.
rf_instr *rf_task_owns(rf_generator *g, rf_chunk *chunk, const rf_form *address, rf_instr *lane);

// At a flat address, plus `offset` if that is not NULL.
void rf_put(rf_generator *g, rf_chunk *chunk, const rf_node *node, const rf_form *address,
            rf_instr *offset, const rf_pack *value);

// stretches.c. The rest are only for a stage of which the first is true.
bool rf_has_long_stretches(rf_generator *g);

// Whether the term is the same all along one, as the index of a whole row is.
bool rf_is_steady(rf_generator *g, const rf_term *term, unsigned along);

// The length of the stretch that starts with the chunk, or `most` if that is less.
rf_instr *rf_stretch_of_stage(rf_generator *g, rf_chunk *chunk, rf_instr *most);

// For a chunk in which stretches meet. The address has a stride of 0 or 1.
rf_instr *rf_load_by_stretches(rf_generator *g, rf_chunk *chunk, rf_object *object,
                               const rf_form *address);

// A quotient is the high half of a product with the multiplier, shifted right. That is exact below
// half the range of the type.
typedef struct {
    int64_t multiplier;
    int shift;
} rf_reciprocal;
rf_reciprocal rf_reciprocal_of(int64_t divisor, rf_dtype type);

// narrow.c. Whether a term that is at that flat address is better fetched so than in stretches.
bool rf_is_short_in_runs(const rf_generator *g, unsigned along, const rf_term *term,
                         const rf_form *address);

// For a CPU's chunk; the rest are only for an access of which the first is true.
bool rf_is_narrow(const rf_generator *g, const rf_chunk *chunk, const rf_node *node,
                  const rf_form *address);
rf_instr *rf_fetch_narrow(rf_generator *g, rf_chunk *chunk, const rf_term *term,
                          const rf_form *address);
void rf_put_narrow(rf_generator *g, rf_chunk *chunk, const rf_node *node, const rf_form *address,
                   rf_instr *run);

// maps.c. The first notes how a map reads memory, and gives the axes that are its columns if it is
// laid out as a plane. The second gives a thread's chunks, in constructs that the caller closes.
unsigned rf_survey_map(rf_generator *g, rf_workload *work);
rf_chunk **rf_open_map(rf_generator *g);
void rf_find_strip(rf_generator *g, rf_instr **first, rf_instr **end); // A CPU task's points.

// ahead.c. The loads that a block makes one row early, as it walks rows.
typedef struct {
    RF_LIST(const rf_term *) terms;
    rf_pack *packs;             // Of the latest loads, by term and then by chunk.
    RF_LIST(rf_instr *) values; // The same, as a loop carries them.
} rf_ahead;

rf_ahead rf_choose_ahead(rf_generator *g, unsigned axes); // Of those that vary along just these.
void rf_load_ahead(rf_generator *g, rf_ahead *ahead, rf_chunk *const *chunks);

// Among all pairs, a thread's chunks are consecutive rows, so what each row has comes in vectors.
void rf_load_down_chunks(rf_generator *g, rf_chunk *const *chunks);

// Copies what a loop has carried, so that the next loads can go straight to the same registers.
void rf_vacate(rf_generator *g, int count, rf_instr **carried);

// Gives a row's chunks what the loop has carried in place of those values.
void rf_take_ahead(rf_generator *g, const rf_ahead *ahead, rf_instr *const *carried,
                   rf_chunk *const *chunks);

// bundles.c. The first gives the bytes of a point that come from rows that lie side by side.
typedef struct {
    RF_LIST(const rf_term *) terms;
    RF_LIST(rf_instr *) later; // With which a loop over rows starts to carry all but the first.
} rf_bundle;

int rf_survey_bundles(rf_generator *g);
rf_bundle rf_bundle_new(rf_generator *g);

// Gives a row's chunks their values, and replaces those that the loop has carried.
void rf_take_from_bundle(rf_generator *g, const rf_bundle *bundle, rf_instr *is_first,
                         rf_instr **later, rf_chunk *const *chunks);

// short_rows.c. These come before and after the passes over a chunk of rows.
void rf_read_short_rows(rf_generator *g, rf_chunk *rows);
void rf_write_short_rows(rf_generator *g, rf_chunk *rows);

// Deals up to 16 vectors into as many others. Each doubling of the count moves one bit of the
// line's number into the lane's, so as many as they have lanes are transposed.
void rf_interleave(rf_builder *b, int count, rf_instr **lines);

// False unless the value is to be stored with the rest of its row.
bool rf_set_aside(rf_generator *g, const rf_chunk *chunk, const rf_output *output,
                  const rf_pack *value);

// memo.c. A row of the task's own memory has a value for each chunk along the reduced axis.
rf_object *rf_own_row(rf_generator *g, rf_dtype type);
rf_pack rf_own_row_load(rf_generator *g, rf_object *row, const rf_chunk *chunk, rf_dtype type);
void rf_own_row_store(rf_generator *g, rf_object *row, const rf_chunk *chunk, const rf_pack *value);

// Terms that the caller has put in such rows are given first. Then every use is noted, in the order
// of the passes.
void rf_memo_give(rf_generator *g, const rf_term *term, rf_object *row);
void rf_memo_note_use(rf_generator *g, const rf_term *term, int pass);
bool rf_memo_recall(rf_generator *g, const rf_chunk *chunk, const rf_term *term, rf_pack *value);
void rf_memo_keep(rf_generator *g, const rf_chunk *chunk, const rf_term *term,
                  const rf_pack *value);

// terms.c
const rf_pack *rf_value(rf_generator *g, rf_chunk *chunk, const rf_term *term);
rf_number rf_fold_lanes(rf_generator *g, rf_op op, const rf_pack *pack);

// totals.c
typedef struct {
    RF_LIST(const rf_term *) terms;
    RF_LIST(rf_instr *) values; // As a loop carries them.
} rf_totals;

void rf_totals_add_term(rf_generator *g, rf_totals *t, const rf_term *term); // From its identity.
rf_pack rf_total(const rf_generator *g, const rf_totals *t, int index);
void rf_set_total(const rf_generator *g, rf_totals *t, int index, const rf_pack *pack);
rf_pack rf_combined(rf_generator *g, const rf_term *term, const rf_pack *x, const rf_pack *y);
void rf_totals_accumulate(rf_generator *g, rf_totals *t, rf_chunk *chunk);
rf_instr *rf_totals_open_loop(rf_generator *g, rf_totals *t, rf_instr *first, rf_instr *end,
                              int64_t step); // Gives the counter.
void rf_totals_close_loop(rf_generator *g, rf_totals *t);

// A loop that takes uneven steps, and lasts until an EXIT gives the totals. It is closed likewise.
rf_instr *rf_totals_open_walk(rf_generator *g, rf_totals *t, rf_instr *first);
void rf_totals_walk_on(rf_generator *g, const rf_totals *t, rf_instr *walk, rf_instr *next);

// Every thread of the row then has the same results, as values of that chunk.
void rf_totals_finish(rf_generator *g, const rf_totals *t, rf_chunk *row);

#endif
