// Facts about control flow that several passes need.
//
// The builder numbers instructions in the order of the text, so ids serve as positions.
#ifndef RF_PASSES_FLOW_H
#define RF_PASSES_FLOW_H

#include "ir/copy.h"

typedef RF_LIST(const rf_instr *) rf_instr_list;

// The jumps that name one construct, in order.
typedef struct {
    rf_instr_list exits, nexts;
} rf_jumps;

rf_jumps *rf_find_jumps(rf_arena *arena, const rf_func *func); // By the construct's id.

static inline bool rf_is_loop(const rf_instr *instr) {
    return instr->op == RF_OP_LOOP || instr->op == RF_OP_FOR;
}

static inline bool rf_is_parallel(const rf_instr *instr) {
    return instr->op == RF_OP_FOR && instr->bits & RF_FOR_PARALLEL;
}

static inline bool rf_is_exit_of(const rf_instr *instr, const rf_instr *construct) {
    return instr->op == RF_OP_EXIT && instr->target == construct;
}

// The position of the last instruction inside a construct.
static inline int rf_end_of(const rf_instr *construct) {
    return construct->body[construct->op == RF_OP_IF]->last->id;
}

static inline const rf_instr *rf_outermost_loop(const rf_instr *instr) { // NULL if it is in none.
    const rf_instr *loop = NULL;
    for (const rf_instr *around = instr->region->owner; around; around = around->region->owner)
        if (rf_is_loop(around)) loop = around;
    return loop;
}

// Whether a value that is visible inside the construct is also visible before it.
static inline bool rf_precedes(const rf_instr *value, const rf_instr *construct) {
    return rf_ir_is_const(value) || value->id < construct->id;
}

// As rf_ir_walk, on the instruction and all inside it.
void rf_walk_instr(const rf_instr *instr, void (*visit)(const rf_instr *, void *), void *context);
// Whether the instruction, or any inside it, passes the test.
bool rf_holds_any(const rf_instr *instr, bool (*test)(const rf_instr *, const void *),
                  const void *context);
bool rf_is_jump_out_of(const rf_instr *jump, const rf_instr *construct);
bool rf_can_escape(const rf_instr *construct); // It holds a jump out of it.

void rf_mark_operands(const rf_instr *instr, void *used); // For rf_ir_walk. A bool for each id.

// A loop's carried values: how many, what starts them, and the params that hold them.
typedef struct {
    int count;
    rf_instr **initial, **params;
} rf_carried;
rf_carried rf_carried_by(const rf_instr *construct); // None, if it is no loop.

// Copies the whole source through `rewrite`, and finishes the function.
rf_func *rf_rewrite(rf_arena *arena, const rf_func *source,
                    bool (*rewrite)(rf_copier *c, const rf_instr *instr), void *context);

rf_func *rf_clone_func(rf_arena *arena, const rf_func *func); // It outlives the other's places.
const rf_place *rf_first_place(const rf_func *func);          // That has a line; or NULL.

// Several returns become exits of a block, which passes can then treat like any other. Objects keep
// their ids, if the globals come first.
rf_func *rf_return_once(rf_arena *arena, const rf_func *func);

// Copies a construct or a jump without the carried values and results that are not `kept`, by id.
// Returns false for any other instruction. A FOR's result must be kept just if its param is.
bool rf_copy_narrowed(rf_copier *c, const rf_instr *instr, const bool *kept);

#endif
