// Runs several of a kernel's threads in one of a GPU's, an instruction of each in turn. Alone, a
// short thread has too few loads in flight to keep memory busy.
#include "passes/shape/frame.h"

// By id: the loads that need wait for no other access, and the values that need not.
static const bool *find_early(rf_arena *arena, const rf_func *straight) {
    bool *early = RF_NEW(arena, bool, (size_t)straight->value_count);
    bool *changed = RF_NEW(arena, bool, (size_t)straight->objects.count);
    RF_EACH_INSTR (instr, &straight->body) {
        const rf_instr *effect = instr->op == RF_OP_IF ? instr->body[0]->first : instr;
        if (rf_ops[effect->op].effect == RF_WRITES) changed[effect->object->id] = true;
        bool waits = instr->body[0] || (instr->object && changed[instr->object->id]);
        for (int i = 0; i < instr->arg_count; i++) {
            const rf_instr *arg = instr->args[i];
            bool is_given = arg->op == RF_OP_CONST || arg->op == RF_OP_PARAM;
            waits |= !is_given && (arg->object || !early[arg->id]);
        }
        early[instr->id] = !waits;
    }
    return early;
}

// Each has private objects of its own.
static rf_copier start_thread(rf_frame *f, const rf_func *straight, rf_instr *active) {
    rf_copier c = rf_copier_new(&f->b, straight);
    int params = f->thread->body.params.count;
    rf_copy_bind(&c, params, straight->body.params.at, f->args);
    c.values[straight->body.params.at[params]->id] = active;
    for (int i = 0; i < straight->objects.count; i++) c.objects[i] = f->objects[i];
    return c;
}

// From the present position on. Those at `end` or past it do nothing; it is NULL if there are none.
static void interleave(rf_frame *f, const rf_func *straight, rf_instr *end) {
    rf_builder *b = &f->b;
    const rf_mapping *m = f->mapping;
    rf_instr **position = &f->positions[RF_AT_GLOBAL][m->along], *first = *position;
    rf_copier threads[m->together];
    rf_instr *active[m->together];
    for (int t = 0; t < m->together; t++) {
        *position = rf_ir_op(b, ADD, first, rf_frame_int(f, (int64_t)t * m->apart));
        active[t] = end && t ? rf_ir_op(b, LT, *position, end) : rf_ir_int(b, RF_BOOL, true);
        threads[t] = start_thread(f, straight, active[t]);
    }
    *position = first;
    // A compiler would not move loads past the branches that masks and atomics become.
    const bool *early = find_early(b->arena, straight);
    for (int round = 0; round < 2; round++)
        RF_EACH_INSTR (instr, &straight->body)
            for (int t = 0; t < m->together && instr->next && early[instr->id] == !round; t++)
                rf_copy_or_rewrite(&threads[t], instr);

    f->totals = rf_clone(b->arena, f->totals, (size_t)straight->result_count, sizeof(rf_instr *));
    for (int t = 0; t < m->together; t++)
        for (int i = 0; i < straight->result_count; i++) {
            rf_instr *share = rf_copied(&threads[t], straight->body.last->args[i]);
            rf_instr *total = rf_combine(f, i, f->totals[i], share);
            f->totals[i] = rf_ir_op(b, SELECT, active[t], total, f->totals[i]);
        }
}

// A whole group needs no masks, and a compiler then shares the loads that its threads have in
// common.
void rf_run_in_step(rf_frame *f, rf_instr *end) {
    rf_builder *b = &f->b;
    const rf_mapping *m = f->mapping;
    const rf_func *straight = rf_straighten(b->arena, f->thread);
    for (int i = 0; i < straight->objects.count; i++)
        if (straight->objects.at[i]->space == RF_SPACE_CONSTANT)
            f->objects[i] = rf_ir_object(b, *straight->objects.at[i]);
    rf_instr *last = rf_ir_op(b, ADD, f->positions[RF_AT_GLOBAL][m->along],
                              rf_frame_int(f, (int64_t)(m->together - 1) * m->apart));
    rf_instr **before = f->totals, *branch = rf_ir_if(b, rf_ir_op(b, LT, last, end));
    for (int side = 0; side < 2; side++) {
        if (side) rf_ir_else(b);
        f->totals = before;
        interleave(f, straight, side ? end : NULL);
        rf_ir_exit(b, branch, f->thread->result_count, f->totals);
    }
    rf_ir_close(b);
    f->totals = branch->results;
}
