// Accesses to neighbouring elements. A GPU's compiler cannot join those to global memory itself,
// since it does not know how a pointer is aligned.
#include "passes/flow.h"
#include "passes/passes.h"

enum { DEEPEST_INDEX = 6 };

const rf_instr *rf_second_of_pair(const rf_instr *first) {
    int operands = first->op == RF_OP_LOAD ? 1 : first->op == RF_OP_STORE ? 2 : -1;
    if (first->arg_count != operands || first->object->space == RF_SPACE_PRIVATE) return NULL;
    const rf_instr *second = first->next;
    while (rf_ops[second->op].effect == RF_PURE) second = second->next;
    if (second->op != first->op || second->object != first->object || second->arg_count != operands)
        return NULL;
    const rf_instr *index = second->args[0];
    bool follows = index->op == RF_OP_ADD && index->args[0] == first->args[0] &&
                   rf_ir_is_const(index->args[1]) && index->args[1]->bits == 1;
    return follows ? second : NULL;
}

static bool is_even(const rf_instr *x, int depth) {
    if (!depth || !rf_is_integer(x->type)) return false;
    switch (x->op) {
    case RF_OP_CONST: return x->bits % 2 == 0;
    case RF_OP_CAST: return is_even(x->args[0], depth - 1);
    case RF_OP_MUL: return is_even(x->args[0], depth - 1) || is_even(x->args[1], depth - 1);
    case RF_OP_ADD:
    case RF_OP_SUB: return is_even(x->args[0], depth - 1) && is_even(x->args[1], depth - 1);
    default: return false;
    }
}

bool rf_starts_pair(const rf_instr *instr) {
    return instr->object && instr->object->space == RF_SPACE_GLOBAL && instr->lanes == 1 &&
           rf_dtype_size(instr->object->type) >= 4 && is_even(instr->args[0], DEEPEST_INDEX) &&
           rf_second_of_pair(instr);
}

// Loads are joined where the first was, and stores where the second was.
static bool join(rf_copier *c, const rf_instr *instr) {
    const rf_instr **pair = c->context;
    bool is_second = instr == pair[1];
    if (!is_second) {
        if (!rf_starts_pair(instr)) return false;
        pair[0] = instr;
        pair[1] = rf_second_of_pair(instr);
    }
    rf_object *object = rf_copied_object(c, instr->object);
    rf_instr *index = rf_copied(c, pair[0]->args[0]);
    if (instr->op == RF_OP_LOAD && !is_second) {
        rf_instr *both = rf_ir_load(c->b, object, index, 2, NULL);
        for (int i = 0; i < 2; i++) c->values[pair[i]->id] = rf_ir_pick(c->b, both, i, 1, 1);
    } else if (instr->op == RF_OP_STORE && is_second) {
        rf_instr *values[] = {rf_copied(c, pair[0]->args[1]), rf_copied(c, pair[1]->args[1])};
        rf_ir_store(c->b, object, index, rf_ir_pack(c->b, 2, values), NULL);
    }
    return true;
}

rf_func *rf_join_pairs(rf_arena *arena, const rf_func *kernel) {
    const rf_instr *latest[2] = {NULL, NULL};
    return rf_rewrite(arena, kernel, join, latest);
}
