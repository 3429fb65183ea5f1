// Stretches of the axis that a CPU's lanes run along, in which no quotient in an address changes.
//
// Rolls, broadcasts, and slices or gathers of rows put such quotients there. Within a stretch, such
// as the interior of a row, every address advances evenly, so its chunks need no tests and no
// divisions.
#include <stdlib.h>

#include "graph/generate.h"

typedef RF_LIST(const rf_variable *) quotients;

bool rf_is_steady(rf_generator *g, const rf_term *term, unsigned along) {
    if (term->address) {
        const rf_form *address = rf_form_substitute(g->algebra, term->address, g->flat);
        return !rf_gathered_in(address) && !rf_lane_stride(address, along);
    }
    return term->inputs.count == 1 && rf_is_steady(g, term->inputs.at[0], along);
}

// Lists those that end stretches. False if it cannot be told where they do.
static bool list_quotients(rf_generator *g, const rf_form *form, unsigned along, quotients *list) {
    for (int i = 0; i < form->count; i++) {
        const rf_variable *v = form->summands[i].variable;
        if (v->kind == RF_GATHERED && !rf_is_steady(g, v->term, along)) return false;
        if (v->kind != RF_QUOTIENT) continue;
        if (rf_gathered_in(v->dividend) || !list_quotients(g, v->dividend, along, list))
            return false;
        int64_t stride = rf_lane_stride(v->dividend, along);
        if (llabs(stride) > 1) return false;
        if (stride) RF_PUSH(g->b.arena, *list, v);
    }
    return true;
}

// Those in all of the stage's addresses; none unless each can be listed.
static quotients stage_quotients(rf_generator *g, unsigned along) {
    const rf_stage *stage = g->stage;
    quotients list = {0};
    for (int i = 0; i < stage->terms.count + stage->outputs.count; i++) {
        const rf_form *address = i < stage->terms.count
                                     ? stage->terms.at[i]->address
                                     : stage->outputs.at[i - stage->terms.count].address;
        if (address &&
            !list_quotients(g, rf_form_substitute(g->algebra, address, g->flat), along, &list))
            return (quotients){0};
    }
    return list;
}

// Where several loads would each find their own seam in most chunks, and nothing needs a gather.
static bool suits_runs(rf_generator *g, unsigned along) {
    const rf_stage *stage = g->stage;
    int loads = 0;
    for (int i = 0; i < stage->terms.count + stage->outputs.count; i++) {
        const rf_term *term = i < stage->terms.count ? stage->terms.at[i] : NULL;
        const rf_form *address =
            term ? term->address : stage->outputs.at[i - stage->terms.count].address;
        if (!address || !(address = rf_form_substitute(g->algebra, address, g->flat))->complexity)
            continue;
        if (!term || !rf_is_short_in_runs(g, along, term, address)) return false;
        loads++;
    }
    return loads > 1;
}

bool rf_has_long_stretches(rf_generator *g) {
    if (!rf_on_cpu(g) || g->schedule.lanes == 1 || g->stage->cost >= RF_UNROLLED_COST ||
        (g->stage->reduced && g->size.columns))
        return false;
    unsigned along = g->size.columns ? RF_KEPT : RF_REDUCED;
    quotients list = stage_quotients(g, along);
    for (int i = 0; i < list.count; i++)
        if (list.at[i]->divisor < g->schedule.lanes) return false;
    return list.count > 0 && !suits_runs(g, along);
}

// The elements from that lane on before one of them changes, but no more than `most`.
static rf_instr *stretch(rf_generator *g, rf_chunk *chunk, quotients list, rf_instr *lane,
                         rf_instr *most) {
    rf_builder *b = &g->b;
    for (int i = 0; i < list.count; i++) {
        const rf_variable *v = list.at[i];
        rf_instr *divisor = rf_extent_value(g, v->divisor);
        rf_instr *remainder =
            rf_ir_op(b, SUB, rf_form_at(g, chunk, v->dividend, lane),
                     rf_ir_op(b, MUL, rf_variable_at(g, chunk, v, lane), divisor));
        bool rises = rf_lane_stride(v->dividend, chunk->along) > 0;
        most =
            rf_ir_op(b, MIN, most,
                     rises ? rf_ir_op(b, SUB, divisor, remainder) : rf_index_plus(g, remainder, 1));
    }
    return most;
}

rf_instr *rf_stretch_of_stage(rf_generator *g, rf_chunk *chunk, rf_instr *most) {
    return stretch(g, chunk, stage_quotients(g, chunk->along), rf_index_constant(g, 0), most);
}

rf_instr *rf_load_by_stretches(rf_generator *g, rf_chunk *chunk, rf_object *object,
                               const rf_form *address) {
    rf_builder *b = &g->b;
    int lanes = g->schedule.lanes;
    quotients list = {0};
    list_quotients(g, address, chunk->along, &list);
    rf_instr *all = rf_index_constant(g, lanes), *id = rf_ir_lane_id(b, RF_I32, lanes);
    rf_instr *loop =
        rf_ir_loop(b, 2,
                   (rf_instr *[]){rf_index_constant(g, 0),
                                  rf_ir_splat(b, rf_ir_const(b, object->type, 0), lanes)});
    rf_instr *first = loop->body[0]->params.at[0], *run = loop->body[0]->params.at[1];
    rf_instr *end =
        rf_ir_op(b, ADD, first, stretch(g, chunk, list, first, rf_ir_op(b, SUB, all, first)));
    rf_instr *inside = rf_ir_op(b, AND, rf_ir_op(b, LE, rf_ir_cast(b, first, RF_I32), id),
                                rf_ir_op(b, LT, id, rf_ir_cast(b, end, RF_I32)));
    rf_instr *index = rf_form_at(g, chunk, address, first);
    rf_instr *part = rf_lane_stride(address, chunk->along)
                         ? rf_ir_load(b, object, rf_ir_op(b, SUB, index, first), lanes, inside)
                         : rf_ir_load(b, object, index, 1, NULL);
    run = rf_ir_op(b, SELECT, inside, part, run);
    rf_ir_if(b, rf_ir_op(b, EQ, end, all));
    rf_ir_exit(b, loop, 1, &run);
    rf_ir_close(b);
    rf_ir_next(b, loop, 2, (rf_instr *[]){end, run});
    rf_ir_close(b);
    return loop->results[0];
}
