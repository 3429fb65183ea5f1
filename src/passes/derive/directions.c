// One kernel for many directions, side by side along the grid's last axis.
#include "passes/derive.h"
#include "passes/derive/grid.h"

enum { LAST_AXIS = 2 };

typedef struct {
    rf_instr *direction, *depth, *rank; // The rank counts through all directions.
    rf_instr **sizes;                   // By object: the elements that each direction has, or NULL.
    rf_object **terms;                  // By result.
} batch;

static rf_instr *position_within(rf_builder *b, const batch *all, rf_op op) {
    if (op == RF_OP_GLOBAL_COUNT) return all->depth;
    rf_instr *whole = rf_ir_position(b, op, LAST_AXIS);
    if (op == RF_OP_GLOBAL_ID)
        return rf_ir_op(b, SUB, whole, rf_ir_op(b, MUL, all->direction, all->depth));
    if (op != RF_OP_BLOCK_ID && op != RF_OP_BLOCK_COUNT) return whole;
    rf_instr *blocks = rf_ir_op(b, DIV, rf_ir_cast(b, all->depth, RF_I32),
                                rf_ir_position(b, RF_OP_BLOCK_DIM, LAST_AXIS));
    return op == RF_OP_BLOCK_ID ? rf_ir_op(b, REM, whole, blocks) : blocks;
}

static bool is_position(rf_op op) { return op >= RF_OP_THREAD_ID && op <= RF_OP_GLOBAL_COUNT; }

static bool move_to_direction(rf_copier *c, const rf_instr *instr) {
    const batch *all = c->context;
    rf_builder *b = c->b;
    if (is_position(instr->op) && instr->bits == LAST_AXIS) {
        c->values[instr->id] = position_within(b, all, instr->op);
    } else if (instr->object && all->sizes[instr->object->id]) {
        rf_instr **args = rf_copied_args(c, instr);
        args[0] = rf_ir_op(b, ADD, rf_ir_cast(b, args[0], RF_I64),
                           rf_ir_op(b, MUL, all->direction, all->sizes[instr->object->id]));
        c->values[instr->id] = rf_ir_rebuild(b, instr, rf_copied_object(c, instr->object), args);
    } else if (instr->op == RF_OP_EXIT && !instr->target) {
        for (int r = 0; r < instr->arg_count; r++)
            rf_ir_store(b, all->terms[r], all->rank, rf_copied(c, instr->args[r]), NULL);
        rf_ir_exit(b, NULL, 0, NULL);
    } else {
        return false;
    }
    return true;
}

rf_grid_kernel rf_batch_directions(rf_arena *arena, const rf_bound_kernel *bound) {
    const rf_func *func = bound->kernel.func;
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, func);
    batch all = {.depth = rf_ir_param(&b, RF_I64),
                 .rank = rf_rank_in_grid(&b).id,
                 .sizes = RF_NEW(arena, rf_instr *, (size_t)func->objects.count),
                 .terms = RF_NEW(arena, rf_object *, (size_t)func->result_count)};
    all.direction = rf_ir_op(&b, DIV, rf_ir_position(&b, RF_OP_GLOBAL_ID, LAST_AXIS), all.depth);
    for (int i = 0, global = 0; i < func->objects.count; i++) {
        const rf_object *object = func->objects.at[i];
        if (object->space == RF_SPACE_GLOBAL &&
            rf_is_per_direction(bound->globals[global++], object))
            all.sizes[i] = rf_ir_param(&b, RF_I64);
    }
    for (int r = 0; r < func->result_count; r++)
        all.terms[r] =
            rf_ir_object(&b, (rf_object){.type = func->result_types[r], .name = "terms"});
    for (int i = 0; i < func->body.params.count; i++) {
        const rf_instr *param = func->body.params.at[i];
        if (bound->params[i].role == RF_ROLE_PRIMAL) continue;
        rf_object *each = rf_ir_object(&b, (rf_object){.type = param->type, .name = "directions"});
        c.values[param->id] = rf_ir_load(&b, each, all.direction, 1, NULL);
    }
    c.rewrite = move_to_direction;
    c.context = &all;
    rf_copy_region(&c, &func->body);
    return (rf_grid_kernel){.func = rf_ir_finish(&b), .is_loop = bound->kernel.is_loop};
}

static void find_use_of_blocks(const rf_instr *instr, void *found) {
    bool is_global = instr->op == RF_OP_GLOBAL_ID || instr->op == RF_OP_GLOBAL_COUNT;
    *(bool *)found |= (is_position(instr->op) && !is_global) ||
                      (instr->op >= RF_OP_BARRIER && instr->op <= RF_OP_MATCH) ||
                      (instr->object && instr->object->space == RF_SPACE_SHARED);
}

bool rf_uses_blocks(const rf_func *func) {
    bool found = false;
    rf_ir_walk(&func->body, find_use_of_blocks, &found);
    return found;
}
