// Takes the control flow out of a short function, so that several runs of it can be interleaved.
//
// Both sides of a branch run, and a loop is unrolled. `active` says whether the original would have
// come this far. Pure operations are total, so only memory needs it, as a mask.
#include "passes/shape/frame.h"

// What the jumps to one place have brought.
typedef struct {
    rf_instr *any;     // Whether one was taken.
    rf_instr **values; // NULL before the first.
} arrivals;

typedef struct {
    rf_instr *active;
    arrivals *exits, *nexts; // By id.
} straightener;

static arrivals none_yet(rf_builder *b) { return (arrivals){rf_ir_int(b, RF_BOOL, false), NULL}; }

static void arrive(rf_copier *c, arrivals *at, int count, rf_instr *const *given) {
    const straightener *s = c->context;
    rf_instr **values = RF_NEW(c->b->arena, rf_instr *, (size_t)count);
    for (int i = 0; i < count; i++) {
        values[i] = rf_copied(c, given[i]);
        if (at->values) values[i] = rf_ir_op(c->b, SELECT, s->active, values[i], at->values[i]);
    }
    *at = (arrivals){rf_ir_op(c->b, OR, at->any, s->active), values};
}

static void run_both_sides(rf_copier *c, const rf_instr *branch) {
    straightener *s = c->context;
    rf_instr *entering = s->active, *condition = rf_copied(c, branch->args[0]);
    for (int side = 0; side < 2; side++) {
        s->active =
            rf_ir_op(c->b, AND, entering, side ? rf_ir_op(c->b, NOT, condition) : condition);
        rf_copy_region(c, branch->body[side]);
    }
}

// Its bounds are constants.
static void unroll(rf_copier *c, const rf_instr *loop) {
    straightener *s = c->context;
    rf_carried carried = rf_carried_by(loop);
    arrivals *next = &s->nexts[loop->id];
    rf_instr **bounds = rf_copied_args(c, loop);
    rf_copy_bind(c, carried.count, carried.params, bounds + RF_FOR_BOUNDS);
    for (rf_instr *counter = bounds[0]; rf_ir_op(c->b, LT, counter, bounds[1])->bits;
         counter = rf_ir_op(c->b, ADD, counter, bounds[2])) {
        c->values[loop->body[0]->params.at[0]->id] = counter;
        *next = none_yet(c->b);
        rf_copy_region(c, loop->body[0]);
        s->active = next->any;
        rf_copy_bind(c, carried.count, carried.params, next->values);
    }
    arrive(c, &s->exits[loop->id], carried.count, carried.params);
}

static void run_construct(rf_copier *c, const rf_instr *construct) {
    straightener *s = c->context;
    rf_instr *entering = s->active;
    arrivals *exits = &s->exits[construct->id];
    *exits = none_yet(c->b);
    if (construct->op == RF_OP_IF)
        run_both_sides(c, construct);
    else if (construct->op == RF_OP_FOR)
        unroll(c, construct);
    else
        rf_copy_region(c, construct->body[0]);
    rf_copy_bind(c, construct->result_count, construct->results, exits->values);
    s->active = rf_can_escape(construct) ? exits->any : entering;
}

static void access_if_active(rf_copier *c, const rf_instr *access) {
    const straightener *s = c->context;
    rf_instr **args = rf_copied_args(c, access), *mask = s->active;
    rf_object *object = rf_copied_object(c, access->object);
    int operands = access->op == RF_OP_LOAD ? 1 : 2;
    if (access->arg_count > operands) mask = rf_ir_op(c->b, AND, mask, args[operands]);
    if (access->op == RF_OP_LOAD)
        c->values[access->id] = rf_ir_load(c->b, object, args[0], access->lanes, mask);
    else
        rf_ir_store(c->b, object, args[0], args[1], mask);
}

// An atomic takes no mask.
static void update_if_active(rf_copier *c, const rf_instr *atomic) {
    const straightener *s = c->context;
    rf_instr *branch = rf_ir_if(c->b, s->active);
    rf_copy_instr(c, atomic);
    rf_ir_exit(c->b, branch, 1, &c->values[atomic->id]);
    rf_ir_else(c->b);
    rf_ir_exit(c->b, branch, 1, (rf_instr *[]){rf_ir_const(c->b, atomic->type, 0)});
    rf_ir_close(c->b);
    c->values[atomic->id] = branch->results[0];
}

static bool straighten(rf_copier *c, const rf_instr *instr) {
    straightener *s = c->context;
    if (rf_is_atomic_op(instr->op))
        update_if_active(c, instr);
    else if (instr->object)
        access_if_active(c, instr);
    else if (instr->body[0])
        run_construct(c, instr);
    else if (instr->target)
        arrive(c, &(instr->op == RF_OP_EXIT ? s->exits : s->nexts)[instr->target->id],
               instr->arg_count, instr->args);
    else
        return false;
    return true;
}

const rf_func *rf_straighten(rf_arena *arena, const rf_func *func) {
    func = rf_return_once(arena, func);
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, func);
    for (int i = 0; i < func->objects.count; i++) rf_copied_object(&c, func->objects.at[i]);
    straightener s = {rf_ir_param(&b, RF_BOOL), RF_NEW(arena, arrivals, (size_t)func->value_count),
                      RF_NEW(arena, arrivals, (size_t)func->value_count)};
    c.rewrite = straighten;
    c.context = &s;
    rf_copy_region(&c, &func->body);
    return rf_ir_finish(&b);
}
