#include "passes/derive/returns.h"

#include <limits.h>

#include "passes/derive/activity.h"
#include "passes/lanes/divergence.h"

// Two more params stand for all positions and for all data. Data is trusted to be the same
// throughout a block wherever it decides about a barrier, as a flag or a total is.
static bool abstract(rf_copier *c, const rf_instr *instr) {
    bool is_position = instr->op == RF_OP_THREAD_ID || instr->op == RF_OP_GLOBAL_ID;
    if (!is_position && (!instr->type || rf_ops[instr->op].effect == RF_PURE)) return false;
    rf_instr *const *stand_ins = c->context;
    rf_copy_instr(c, instr);
    c->values[instr->id] = rf_ir_cast(c->b, stand_ins[is_position], instr->type);
    return true;
}

typedef struct {
    int first_sharing;    // A position, among those seen so far.
    const bool *diverges; // By construct.
} survey;

static void check(const rf_instr *instr, void *context) {
    survey *s = context;
    const rf_object *object = instr->object;
    bool waits = instr->op == RF_OP_BARRIER;
    if (!waits && !(object && object->written && object->space != RF_SPACE_PRIVATE)) return;
    const rf_instr *loop = rf_outermost_loop(instr);
    int position = loop ? loop->id : instr->id;
    if (position < s->first_sharing) s->first_sharing = position;
    for (const rf_instr *around = instr->region->owner; waits && around;
         around = around->region->owner)
        if (s->diverges[around->id] && s->first_sharing <= around->id)
            rf_refuse_derivative(instr, "a barrier that some threads of the block may not reach",
                                 "use a condition on their work in place of an early return");
}

void rf_check_returns(rf_arena *arena, const rf_func *kernel) {
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, kernel);
    rf_instr *data = rf_ir_param(&b, RF_I64), *position = rf_ir_param(&b, RF_I64);
    c.rewrite = abstract;
    c.context = (rf_instr *[]){data, position};
    rf_copy_region(&c, &kernel->body);
    const rf_func *func = rf_ir_finish(&b);
    bool *varying = RF_NEW(arena, bool, (size_t)func->body.params.count);
    varying[position->bits] = true;
    survey s = {INT_MAX, rf_find_divergence(arena, func, varying).masked};
    rf_ir_walk(&func->body, check, &s);
}
