#include "passes/derive/shadow.h"

#include "passes/derive/grid.h"
#include "passes/derive/rules.h"

enum { MOST_PARTS = 27 }; // A cube of neighbours.

// Loads of a global that add to the same array.
typedef struct {
    const rf_instr *key;   // Their index, if the thread's position gives it; NULL for all the rest.
    const rf_instr *index; // What all of them index by, or NULL if they differ.
    rf_object *shadow;
} load_group;

typedef RF_LIST(load_group *) group_list;

struct rf_shadows {
    rf_derivation *frame;
    rf_activity active;
    const rf_variance *variances;
    rf_object **of;        // By object.
    group_list *groups;    // By object, for globals that are only read.
    load_group **group_of; // By id.
};

static const rf_instr *uncast(const rf_instr *index) {
    while (index->op == RF_OP_CAST && rf_is_integer(index->args[0]->type) &&
           rf_dtype_size(index->args[0]->type) <= rf_dtype_size(index->type))
        index = index->args[0];
    return index;
}

// One operand, if the other is a constant that is not negative.
static const rf_instr *beside_constant(const rf_instr *value, rf_op op, int64_t *constant) {
    for (int side = 0; value->op == op && side < 2; side++) {
        if (!rf_ir_is_const(value->args[side])) continue;
        *constant = rf_scalar_to_int(value->type, value->args[side]->bits);
        return *constant < 0 ? NULL : uncast(value->args[!side]);
    }
    return NULL;
}

// The members of a struct go together: this is size * i, for an index size * i + member.
static const rf_instr *record_of(const rf_instr *index) {
    int64_t member, size;
    index = uncast(index);
    const rf_instr *start = beside_constant(index, RF_OP_ADD, &member);
    return start && beside_constant(start, RF_OP_MUL, &size) && member < size ? start : index;
}

// Each offset of a stencil adds to an array of its own, so that no sum depends on timing.
static void group_load(const rf_instr *load, void *context) {
    rf_shadows *s = context;
    const rf_object *object = load->object;
    if (load->op != RF_OP_LOAD || !s->active.values[load->id] || object->written) return;
    rf_arena *arena = s->frame->b.arena;
    group_list *groups = &s->groups[object->id];
    const rf_instr *index = record_of(load->args[0]);
    const rf_instr *key = s->variances[index->id] == RF_FROM_POSITION ? index : NULL;
    int i = 0;
    while (i < groups->count && i < MOST_PARTS && groups->at[i]->key != key) i++;
    if (i == groups->count) {
        load_group group = {key, index, s->of[object->id]};
        if (i) group.shadow = rf_derivation_shadow(s->frame, object, RF_ROLE_PART);
        RF_PUSH(arena, *groups, rf_clone(arena, &group, 1, sizeof group));
    }
    s->group_of[load->id] = groups->at[i];
    if (groups->at[i]->index != index) groups->at[i]->index = NULL;
}

static void zero_together(rf_builder *b, rf_object *shared) {
    rf_rank thread = rf_rank_in_block(b);
    rf_ir_for(b, thread.id, rf_ir_int(b, RF_I32, shared->count), thread.count, 0, NULL);
    rf_ir_store(b, shared, b->region->params.at[0], rf_ir_const(b, shared->type, 0), NULL);
    rf_ir_close(b);
}

const rf_shadows *rf_shadows_new(rf_derivation *f, const rf_func *func, rf_activity active) {
    rf_builder *b = &f->b;
    rf_shadows *s = RF_NEW(b->arena, rf_shadows, 1);
    *s = (rf_shadows){.frame = f,
                      .active = active,
                      .variances = rf_find_variances(b->arena, func, f->primal_globals),
                      .of = RF_NEW(b->arena, rf_object *, (size_t)func->objects.count),
                      .groups = RF_NEW(b->arena, group_list, (size_t)func->objects.count),
                      .group_of = RF_NEW(b->arena, load_group *, (size_t)func->value_count)};
    bool shares = false;
    for (int i = 0; i < func->objects.count; i++) {
        if (!active.objects[i]) continue;
        rf_object *shadow = s->of[i] =
            rf_derivation_shadow(f, func->objects.at[i], RF_ROLE_DERIVATIVE);
        if (shadow->space == RF_SPACE_PRIVATE)
            rf_copy_row(b, shadow->count, shadow, NULL, NULL, NULL);
        if (shadow->space == RF_SPACE_SHARED) zero_together(b, shadow);
        shares |= shadow->space == RF_SPACE_SHARED;
    }
    if (shares) rf_ir_barrier(b);
    rf_ir_walk(&func->body, group_load, s);
    return s;
}

static void note_barrier(const rf_instr *instr, void *found) {
    *(bool *)found |= instr->op == RF_OP_BARRIER;
}

// The thread goes on to store there before any barrier, so no other thread may touch the element.
static bool is_owned(const rf_instr *load) {
    bool waits = false;
    for (const rf_instr *later = load->next; later && !waits; later = later->next) {
        if (later->op == RF_OP_STORE && later->object == load->object &&
            later->args[0] == load->args[0])
            return true;
        note_barrier(later, &waits);
        for (int side = 0; side < 2 && later->body[side]; side++)
            rf_ir_walk(later->body[side], note_barrier, &waits);
    }
    return false;
}

// Whether the thread has the load's element of the shadow to itself.
static rf_instr *is_alone(rf_reverser *r, const rf_instr *load) {
    const load_group *group = r->shadows->group_of[load->id];
    if (group && group->index) {
        int64_t size;
        const rf_instr *record = beside_constant(group->index, RF_OP_MUL, &size);
        return rf_is_distinct(&r->c, r->shadows->variances, record && size ? record : group->index);
    }
    bool alone = !group && (load->object->space == RF_SPACE_PRIVATE || is_owned(load));
    return rf_ir_int(r->c.b, RF_BOOL, alone);
}

static void reverse_load(rf_reverser *r, const rf_instr *load, rf_instr *cotangent) {
    rf_builder *b = r->c.b;
    const load_group *group = r->shadows->group_of[load->id];
    rf_object *shadow = group ? group->shadow : r->shadows->of[load->object->id];
    rf_instr *index = rf_copied(&r->c, load->args[0]);
    rf_ir_if(b, is_alone(r, load));
    rf_instr *old = rf_ir_cast(b, rf_ir_load(b, shadow, index, 1, NULL), cotangent->type);
    rf_ir_store(b, shadow, index, rf_ir_cast(b, rf_ir_op(b, ADD, old, cotangent), shadow->type),
                NULL);
    rf_ir_else(b);
    rf_ir_atomic(b, RF_OP_ATOMIC_ADD, shadow, index, rf_ir_cast(b, cotangent, shadow->type));
    rf_ir_close(b);
}

static void reverse_write(rf_reverser *r, const rf_instr *write) {
    rf_builder *b = r->c.b;
    rf_object *shadow = r->shadows->of[write->object->id];
    rf_instr *index = rf_copied(&r->c, write->args[0]);
    rf_add_cotangent(r, write->args[1], rf_ir_load(b, shadow, index, 1, NULL));
    if (write->op == RF_OP_STORE)
        rf_ir_store(b, shadow, index, rf_ir_const(b, shadow->type, 0), NULL);
}

// A mask that is surely the same throughout the warp, such as one that a loop halves.
static bool is_common(const rf_variance *variances, const rf_instr *value,
                      const rf_instr *assumed) {
    if (variances[value->id] == RF_FROM_PARAMS || value == assumed) return true;
    const rf_instr *loop = value->region->owner;
    if (value->op == RF_OP_PARAM && !assumed) {
        int position = (int)value->bits - (loop->op == RF_OP_FOR);
        if (position < 0)
            return is_common(variances, loop->args[0], value) &&
                   is_common(variances, loop->args[2], value);
        return is_common(variances, rf_carried_by(loop).initial[position], value) &&
               is_common(variances, loop->body[0]->last->args[position], value);
    }
    if (value->op == RF_OP_RESULT && value->target->op == RF_OP_IF) {
        const rf_instr *branch = value->target;
        return is_common(variances, branch->args[0], assumed) &&
               is_common(variances, branch->body[0]->last->args[value->bits], assumed) &&
               is_common(variances, branch->body[1]->last->args[value->bits], assumed);
    }
    bool common = rf_ops[value->op].effect == RF_PURE && value->arg_count;
    for (int i = 0; common && i < value->arg_count; i++)
        common = is_common(variances, value->args[i], assumed);
    return common;
}

// Any number of threads may have taken this one's value, so it asks each in turn.
static rf_instr *collect(rf_builder *b, const rf_instr *shuffle, rf_instr *which, rf_instr *seed) {
    rf_instr *size = rf_ir_position(b, RF_OP_WARP_SIZE, 0), *one = rf_ir_int(b, RF_I32, 1);
    rf_instr *wrap = rf_ir_op(b, SUB, size, one), *sum = rf_ir_const(b, seed->type, 0);
    rf_instr *own = rf_ir_op(b, AND, rf_rank_in_block(b).id, wrap);
    if (shuffle->op == RF_OP_SHUFFLE_XOR) which = rf_ir_op(b, XOR, own, which);
    which = rf_ir_op(b, AND, which, wrap);
    rf_instr *present = rf_ir_poll(b, RF_OP_BALLOT, rf_ir_int(b, RF_BOOL, true));
    rf_instr *loop = rf_ir_for(b, rf_ir_int(b, RF_I32, 0), size, one, 1, &sum);
    rf_instr *lane = b->region->params.at[0], *offered = rf_ir_shuffle(b, seed, lane);
    rf_instr *took = rf_ir_op(b, EQ, rf_ir_shuffle(b, which, lane), own);
    rf_instr *bit = rf_ir_op(b, SHL, rf_ir_int(b, RF_U64, 1), rf_ir_cast(b, lane, RF_U64));
    took = rf_ir_op(b, AND, took, rf_ir_cast(b, rf_ir_op(b, AND, present, bit), RF_BOOL));
    sum = b->region->params.at[1];
    sum = rf_ir_op(b, SELECT, took, rf_ir_op(b, ADD, sum, offered), sum);
    rf_ir_next(b, loop, 1, &sum);
    rf_ir_close(b);
    return loop->results[0];
}

static void reverse_shuffle(rf_reverser *r, const rf_instr *shuffle, rf_instr *cotangent) {
    rf_builder *b = r->c.b;
    rf_instr *which = rf_copied(&r->c, shuffle->args[1]);
    bool swaps = shuffle->op == RF_OP_SHUFFLE_XOR &&
                 is_common(r->shadows->variances, shuffle->args[1], NULL);
    rf_add_cotangent(r, shuffle->args[0],
                     swaps ? rf_ir_shuffle_xor(b, cotangent, which)
                           : collect(b, shuffle, which, cotangent));
}

void rf_reverse_effect(rf_reverser *r, const rf_instr *instr) {
    rf_instr *cotangent = r->cotangents[instr->id];
    if (instr->op == RF_OP_BARRIER)
        rf_ir_barrier(r->c.b);
    else if (instr->object && instr->op != RF_OP_LOAD)
        reverse_write(r, instr);
    else if (cotangent)
        (instr->object ? reverse_load : reverse_shuffle)(r, instr, cotangent);
}
