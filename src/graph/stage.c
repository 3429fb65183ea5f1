#include "graph/stage.h"

rf_stage *rf_stage_new(rf_algebra *algebra) {
    rf_stage *stage = RF_NEW(algebra->arena, rf_stage, 1);

    stage->columns = true;
    return stage;
}

const rf_form *rf_stage_add_axis(rf_algebra *algebra, rf_stage *stage, int64_t extent) {
    const rf_form *axis = rf_form_axis(algebra, stage->axis_count, extent);
    if (extent > 1) {
        stage->extents[stage->axis_count] = extent;
        stage->axes[stage->axis_count++] = axis;
    }
    return axis;
}

int64_t rf_stage_points(const rf_stage *stage, unsigned axes) {
    int64_t points = 1;
    for (int a = 0; a < stage->axis_count; a++)
        if (axes >> a & 1) points *= stage->extents[a];
    return points;
}

bool rf_stage_reduces_pairs(const rf_stage *stage) {
    enum { REUSE = 256 };
    int64_t most_read = 1;
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        int64_t read = term->kind == RF_TERM_LOAD ? rf_stage_points(stage, term->axes) : 1;
        if (read > most_read) most_read = read;
    }
    return stage->reduced && most_read >= REUSE &&
           rf_stage_points(stage, rf_stage_all(stage)) / most_read >= REUSE;
}

// A CPU's short rows are summed in no other order, and a GPU reads transposed ones in bundles.
bool rf_stage_gains_by_walking(const rf_stage *stage) {
    const rf_target *target = &stage->outputs.at[0].node->device->target;
    if (target->vector_bytes)
        return rf_rows_go_abreast(target, rf_stage_points(stage, stage->reduced));
    for (int i = 0; i < stage->terms.count && !stage->tiled; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind != RF_TERM_LOAD || term->axes != rf_stage_all(stage)) continue;
        for (int k = 0; k < term->address->count; k++) {
            rf_summand s = term->address->summands[k];
            if (s.scale == 1 && !(s.variable->axes & stage->reduced)) return true;
        }
    }
    return false;
}

bool rf_stage_lay(rf_algebra *algebra, const rf_stage *stage, unsigned offered,
                  const rf_shape *shape, unsigned wanted, const rf_form **index) {
    for (int a = 0; a < shape->rank; a++) {
        index[a] = rf_form_constant(algebra, 0);
        if (!(wanted >> a & 1) || shape->dim[a] == 1) continue;
        if (!offered || stage->extents[__builtin_ctz(offered)] != shape->dim[a]) return false;
        index[a] = stage->axes[__builtin_ctz(offered)];
        offered &= offered - 1;
    }
    return !offered;
}

static void add_cost(const rf_instr *instr, void *cost) {
    enum { MATH_COST = 10 };
    bool slow = (rf_ops[instr->op].function && instr->op != RF_OP_FMA) || instr->op == RF_OP_DIV;
    if (instr->op == RF_OP_LOOP || instr->op == RF_OP_FOR)
        *(int *)cost += RF_LOOP_COST;
    else if (rf_ops[instr->op].effect != RF_JUMPS)
        *(int *)cost += slow ? MATH_COST : 1;
}

int rf_func_cost(const rf_func *func) {
    int cost = 0;
    rf_ir_walk(&func->body, add_cost, &cost);
    return cost;
}
