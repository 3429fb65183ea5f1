// A phase is a copy of all that can run after its barrier and before another: the rest of each
// region around the barrier, and the remaining trips of each loop. So barriers may stand anywhere.
//
// Values that cross a barrier are computed again if they follow from the params alone, which keeps
// indices transparent. Others are saved: once if all threads agree on them, else for each thread.
#include "passes/shape/split.h"

#include "passes/lanes/divergence.h"

typedef struct {
    const rf_frame *frame;
    rf_arena *arena;
    const rf_func *thread;
    rf_split_thread out;
    int slots;
    rf_divergence d;
    rf_instr_list barriers;

    // By id.
    int *last_use;
    bool *recomputed;
    int *home; // The object that a value is saved in, or 0.
} splitter;

// ---- What crosses a barrier

static const rf_instr *outside(const rf_instr *instr) { return instr->region->owner; }

// The last position from which `user` may be reached while `value` (NULL for any) stays the same.
static int reach_of(const rf_instr *user, const rf_instr *value) {
    int reach = user->id;
    for (const rf_instr *c = outside(user); c && (!value || rf_precedes(value, c)); c = outside(c))
        if (rf_is_loop(c)) reach = rf_end_of(c);
    return reach;
}

static void use(splitter *s, const rf_instr *value, int position) {
    if (position > s->last_use[value->id]) s->last_use[value->id] = position;
}

static void note(const rf_instr *instr, void *context) {
    splitter *s = context;
    bool cheap = rf_ops[instr->op].effect == RF_PURE && !rf_ops[instr->op].function;
    for (int i = 0; i < instr->arg_count; i++) {
        const rf_instr *arg = instr->args[i];
        use(s, arg, reach_of(instr, arg));
        cheap &= rf_ir_is_const(arg) || s->recomputed[arg->id];
    }
    s->recomputed[instr->id] = cheap;
    if (instr->op == RF_OP_BARRIER) RF_PUSH(s->arena, s->barriers, instr);
    if (instr->op != RF_OP_FOR) return;
    use(s, instr->body[0]->params.at[0], rf_end_of(instr));
    for (int i = 1; i < RF_FOR_BOUNDS; i++) use(s, instr->args[i], rf_end_of(instr));
}

static void list_visible(rf_arena *arena, const rf_instr *point, rf_instr_list *values) {
    const rf_region *region = point->region;
    if (region->owner) {
        list_visible(arena, region->owner, values);
        for (int i = 0; i < region->params.count; i++)
            RF_PUSH(arena, *values, region->params.at[i]);
    }
    for (const rf_instr *instr = region->first; instr != point; instr = instr->next) {
        if (instr->type) RF_PUSH(arena, *values, instr);
        for (int i = 0; i < instr->result_count; i++) RF_PUSH(arena, *values, instr->results[i]);
    }
}

// In the order of their definitions.
static rf_instr_list visible_at(const splitter *s, const rf_instr *point) {
    rf_instr_list values = {0};
    list_visible(s->arena, point, &values);
    return values;
}

static bool is_saved(const splitter *s, const rf_instr *value, const rf_instr *barrier) {
    return !s->recomputed[value->id] && s->last_use[value->id] > barrier->id;
}

static int add_object(splitter *s, rf_dtype type, int64_t count) {
    RF_PUSH(s->arena, s->out.objects,
            (rf_object){.space = RF_SPACE_SHARED, .type = type, .count = count});
    return s->out.objects.count - 1;
}

static void house_values(splitter *s, const rf_instr *barrier) {
    rf_instr_list values = visible_at(s, barrier);
    for (int i = 0; i < values.count; i++) {
        const rf_instr *value = values.at[i];
        if (!is_saved(s, value, barrier) || s->home[value->id]) continue;
        bool varies = s->d.varying[value->id];
        s->home[value->id] = add_object(s, value->type, varies ? s->slots : 1);
        if (!varies) RF_PUSH(s->arena, s->out.common, s->home[value->id]);
    }
}

// A block that threads leave separately does no harm if they do so only after the barrier.
static bool all_reach(const splitter *s, const rf_jumps *jumps, const rf_instr *barrier) {
    for (const rf_instr *c = outside(barrier); c; c = outside(c)) {
        if (!s->d.masked[c->id]) continue;
        rf_instr_list exits = jumps[c->id].exits;
        if (c->op != RF_OP_BLOCK || (exits.count && exits.at[0]->id < reach_of(barrier, NULL)))
            return false;
    }
    return true;
}

// ---- Phases

typedef struct {
    const splitter *s;
    rf_copier c;
    rf_instr *slot;

    // By id.
    rf_instr **restored;
    rf_instr **trip_ends; // For a loop that was resumed part-way, where NEXT goes.
} phase;

static rf_instr *int32(phase *p, int64_t value) { return rf_ir_int(p->c.b, RF_I32, value); }
static rf_object *object_at(phase *p, int id) { return p->c.b->func->objects.at[id]; }

static void suspend(phase *p) {
    int count = p->s->thread->result_count;
    rf_instr **nothing = RF_NEW(p->s->arena, rf_instr *, (size_t)count);
    for (int i = 0; i < count; i++) nothing[i] = rf_identity(p->c.b, p->s->frame->kernel, i);
    rf_ir_exit(p->c.b, NULL, count, nothing);
}

static void stop_at(phase *p, const rf_instr *barrier) {
    const splitter *s = p->s;
    rf_builder *b = p->c.b;
    rf_instr_list values = visible_at(s, barrier);
    for (int i = 0; i < values.count; i++) {
        int id = values.at[i]->id;
        if (is_saved(s, values.at[i], barrier) && p->c.values[id] != p->restored[id])
            rf_ir_store(b, object_at(p, s->home[id]), s->d.varying[id] ? p->slot : int32(p, 0),
                        p->c.values[id], NULL);
    }
    int next = 1;
    while (s->barriers.at[next - 1] != barrier) next++;
    rf_ir_store(b, object_at(p, s->out.next), int32(p, 0), int32(p, next), NULL);
    if (s->out.awaited) rf_ir_store(b, object_at(p, s->out.awaited), p->slot, int32(p, next), NULL);
    suspend(p);
}

static void restore(phase *p, const rf_instr *barrier, rf_instr *const *common) {
    const splitter *s = p->s;
    rf_instr_list values = visible_at(s, barrier);
    for (int i = 0; i < values.count; i++) {
        int id = values.at[i]->id, home = s->home[id];
        if (s->recomputed[id]) rf_copy_instr(&p->c, values.at[i]);
        if (!is_saved(s, values.at[i], barrier)) continue;
        p->c.values[id] = p->restored[id] =
            s->d.varying[id] ? rf_ir_load(p->c.b, object_at(p, home), p->slot, 1, NULL)
                             : common[home];
    }
    if (s->out.awaited)
        rf_ir_store(p->c.b, object_at(p, s->out.awaited), p->slot, int32(p, 0), NULL);
}

// The threads' copies of one element are neighbours.
static void access_private(phase *p, const rf_instr *access) {
    rf_builder *b = p->c.b;
    rf_instr **args = rf_copied_args(&p->c, access);
    rf_instr *row =
        rf_ir_op(b, MUL, rf_ir_cast(b, args[0], RF_I64), rf_ir_int(b, RF_I64, p->s->slots));
    args[0] = rf_ir_op(b, ADD, row, rf_ir_cast(b, p->slot, RF_I64));
    p->c.values[access->id] = rf_ir_rebuild(b, access, object_at(p, access->object->id), args);
}

// What follows a construct that is never left is dropped, or each phase would copy all later ones.
static void end_if_stuck(phase *p, const rf_instr *construct) {
    if (!construct->results) suspend(p);
}

static bool rewrite(rf_copier *c, const rf_instr *instr) {
    phase *p = c->context;
    if (rf_ir_jumped(c->b)) return true;
    if (instr->op == RF_OP_BARRIER) {
        stop_at(p, instr);
    } else if (instr->op == RF_OP_NEXT && p->trip_ends[instr->target->id]) {
        rf_ir_exit(c->b, p->trip_ends[instr->target->id], instr->arg_count,
                   rf_copied_args(c, instr));
    } else if (instr->object && instr->object->space == RF_SPACE_PRIVATE) {
        access_private(p, instr);
    } else {
        rf_copy_instr(c, instr);
        if (instr->body[0]) end_if_stuck(p, c->values[instr->id]);
    }
    return true;
}

// The loop again, from the trip after the one that was resumed.
static void finish_loop(phase *p, const rf_instr *old, rf_instr *const *carried) {
    rf_copier *c = &p->c;
    rf_instr *whole = c->values[old->id];
    rf_instr **args = RF_NEW(c->b->arena, rf_instr *, (size_t)old->arg_count);
    int bounds = old->op == RF_OP_FOR ? RF_FOR_BOUNDS : 0;
    for (int i = bounds; i < old->arg_count; i++) args[i] = carried[i - bounds];
    for (int i = 1; i < bounds; i++) args[i] = rf_copied(c, old->args[i]);
    if (bounds) args[0] = rf_ir_op(c->b, ADD, rf_copied(c, old->body[0]->params.at[0]), args[2]);
    rf_instr *loop = rf_copy_open(c, old, old->arg_count, args);
    rf_copy_bind(c, old->body[0]->params.count, old->body[0]->params.at, loop->body[0]->params.at);
    rf_copy_region(c, old->body[0]);
    rf_ir_close(c->b);
    if (loop->results) rf_ir_exit(c->b, whole, loop->result_count, loop->results);
}

// Opens a block for each construct around the point, and for the present trip of each loop.
static void reopen(phase *p, const rf_instr *point) {
    const rf_instr *construct = outside(point);
    if (!construct) return;
    reopen(p, construct);
    p->c.values[construct->id] = rf_ir_block(p->c.b);
    if (rf_is_loop(construct)) p->trip_ends[construct->id] = rf_ir_block(p->c.b);
}

static void reclose(phase *p, const rf_instr *construct) {
    rf_instr *whole = p->c.values[construct->id], *trip = p->trip_ends[construct->id];
    if (trip) {
        rf_ir_close(p->c.b);
        p->trip_ends[construct->id] = NULL;
        if (trip->results) finish_loop(p, construct, trip->results);
        suspend(p);
    }
    rf_ir_close(p->c.b);
    rf_copy_bind(&p->c, construct->result_count, construct->results, whole->results);
    end_if_stuck(p, whole);
}

static void resume(phase *p, const rf_instr *barrier) {
    reopen(p, barrier);
    for (const rf_instr *point = barrier; point; point = outside(point)) {
        if (point != barrier) reclose(p, point);
        for (const rf_instr *instr = point->next; instr; instr = instr->next)
            rf_copy_or_rewrite(&p->c, instr);
    }
}

// `barrier` is NULL for the first.
static const rf_func *build_phase(const splitter *s, const rf_instr *barrier) {
    rf_builder b = rf_ir_begin(s->arena, s->thread->name);
    phase p = {.s = s,
               .c = rf_copier_new(&b, s->thread),
               .restored = RF_NEW(s->arena, rf_instr *, (size_t)s->thread->value_count),
               .trip_ends = RF_NEW(s->arena, rf_instr *, (size_t)s->thread->value_count)};
    p.c.rewrite = rewrite;
    p.c.context = &p;
    for (int i = 0; i < s->out.objects.count; i++) rf_ir_object(&b, s->out.objects.at[i]);
    p.c.objects = b.func->objects.at;
    for (int i = 0; i < s->thread->body.params.count; i++) {
        const rf_instr *param = s->thread->body.params.at[i];
        p.c.values[param->id] = rf_ir_param(&b, param->type);
    }
    p.slot = rf_ir_param(&b, RF_I32);
    rf_instr **common = RF_NEW(s->arena, rf_instr *, (size_t)s->out.objects.count);
    for (int i = 0; i < s->out.common.count; i++)
        common[s->out.common.at[i]] = rf_ir_param(&b, object_at(&p, s->out.common.at[i])->type);
    if (barrier) {
        restore(&p, barrier, common);
        resume(&p, barrier);
    } else {
        if (s->out.awaited)
            rf_ir_store(&b, object_at(&p, s->out.awaited), p.slot, int32(&p, 0), NULL);
        rf_copy_region(&p.c, &s->thread->body);
    }
    return rf_ir_finish(&b);
}

rf_split_thread rf_split(const rf_frame *f, const bool *varying, int slots) {
    rf_arena *arena = f->b.arena;
    const rf_func *thread = rf_return_once(arena, f->thread);
    size_t count = (size_t)thread->value_count;
    splitter s = {.frame = f,
                  .arena = arena,
                  .thread = thread,
                  .slots = slots,
                  .d = rf_find_divergence(arena, thread, varying),
                  .last_use = RF_NEW(arena, int, count),
                  .recomputed = RF_NEW(arena, bool, count),
                  .home = RF_NEW(arena, int, count)};
    for (int i = 0; i < thread->body.params.count; i++)
        s.recomputed[thread->body.params.at[i]->id] = true;
    rf_ir_walk(&thread->body, note, &s);
    for (int i = 0; i < thread->objects.count; i++) {
        if (thread->objects.at[i]->space == RF_SPACE_PRIVATE)
            add_object(&s, thread->objects.at[i]->type, thread->objects.at[i]->count * slots);
        else
            RF_PUSH(arena, s.out.objects, *thread->objects.at[i]);
    }
    s.out.next = add_object(&s, RF_I32, 1);
    const rf_jumps *jumps = rf_find_jumps(arena, thread);
    for (int i = 0; i < s.barriers.count; i++) {
        house_values(&s, s.barriers.at[i]);
        if (!s.out.awaited && !all_reach(&s, jumps, s.barriers.at[i]))
            s.out.awaited = add_object(&s, RF_I32, slots);
    }
    for (int i = 0; i <= s.barriers.count; i++)
        RF_PUSH(arena, s.out.phases, build_phase(&s, i ? s.barriers.at[i - 1] : NULL));
    return s.out;
}
