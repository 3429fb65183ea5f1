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

// Any number of threads may have taken this one's value, and some of the warp may not exist. Each
// round serves the threads that took from one distance, so a butterfly takes one, and a shift two.
static void reverse_shuffle(rf_reverser *r, const rf_instr *shuffle, rf_instr *cotangent) {
    rf_builder *b = r->c.b;
    bool swaps = shuffle->op == RF_OP_SHUFFLE_XOR;
    rf_instr *size = rf_ir_position(b, RF_OP_WARP_SIZE, 0);
    rf_instr *wrap = rf_ir_op(b, SUB, size, rf_ir_int(b, RF_I32, 1));
    rf_instr *own = rf_rank_in_block(b).id, *distance = rf_copied(&r->c, shuffle->args[1]);
    distance = rf_ir_op(b, AND, swaps ? distance : rf_ir_op(b, SUB, distance, own), wrap);
    rf_instr *everyone = rf_ir_poll(b, RF_OP_BALLOT, rf_ir_int(b, RF_BOOL, true));
    rf_instr *loop = rf_ir_loop(b, 2, (rf_instr *[]){everyone, rf_ir_const(b, cotangent->type, 0)});
    rf_instr *waiting = b->region->params.at[0], *sum = b->region->params.at[1];

    rf_instr *leader = rf_ir_cast(b, rf_ir_op(b, CTZ, waiting), RF_I32);
    rf_instr *chosen = rf_ir_shuffle(b, distance, leader);
    rf_instr *served = rf_ir_poll(b, RF_OP_BALLOT, rf_ir_op(b, EQ, distance, chosen));
    rf_instr *taker = swaps ? rf_ir_op(b, XOR, own, chosen) : rf_ir_op(b, SUB, own, chosen);
    taker = rf_ir_op(b, AND, taker, wrap);
    rf_instr *bit = rf_ir_op(b, SHL, rf_ir_int(b, RF_U64, 1), rf_ir_cast(b, taker, RF_U64));
    rf_instr *took = rf_ir_cast(b, rf_ir_op(b, AND, served, bit), RF_BOOL);
    sum = rf_ir_op(b, SELECT, took, rf_ir_op(b, ADD, sum, rf_ir_shuffle(b, cotangent, taker)), sum);

    rf_ir_if(b, rf_ir_op(b, EQ, waiting, served));
    rf_ir_exit(b, loop, 1, &sum);
    rf_ir_close(b);
    rf_ir_next(b, loop, 2, (rf_instr *[]){rf_ir_op(b, XOR, waiting, served), sum});
    rf_ir_close(b);
    rf_add_cotangent(r, shuffle->args[0], loop->results[0]);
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
