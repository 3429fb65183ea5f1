// Checks each access: that it is in bounds and aligned, reads what has been set, and is in no race.
//
// Two accesses are ordered if one thread makes both, or if a barrier of their block lies between
// them. Unordered accesses to an element race unless both are loads or both are atomic. That does
// not depend on which came first here, so one schedule finds the races of all.
#include "device/check/check.h"

#include <stdlib.h>
#include <string.h>

enum { WIDEST_ACCESS = 16 }; // In bytes.

typedef enum { READING, WRITING, UPDATING, ACCESS_KINDS } access_kind;
static const char *const verbs[ACCESS_KINDS] = {"reads", "writes", "atomically updates"};

typedef struct {
    const rf_instr *instr; // NULL if there has been none.
    int64_t block;
    uint32_t phase;
    int thread;
} visit;

typedef struct rf_check_memory {
    const rf_object *object;
    unsigned char *bytes, *flags; // A private object has `count` elements for each thread in turn.
    int64_t count, size;
    rf_span span;            // Of a global.
    int64_t lowest, highest; // The elements touched so far.

    // For each element, visits enough to show any later race: one writer, or two of the others,
    // since one of those may be the very thread that comes later. NULL where none can race.
    visit *visits[ACCESS_KINDS];
} memory;

static access_kind kind_of(const rf_instr *access) {
    return access->op == RF_OP_LOAD ? READING : access->op == RF_OP_STORE ? WRITING : UPDATING;
}

static int visits_kept(access_kind kind) { return kind == WRITING ? 1 : 2; }

// ---- Objects

static int64_t local_bytes(const rf_check_run *run, const memory *m) {
    return m->count * m->size * (m->object->space == RF_SPACE_PRIVATE ? run->thread_count : 1);
}

// A kernel may touch little of a large buffer, and calloc's pages cost nothing until it does.
static void make_room_for_visits(const rf_instr *instr, void *context) {
    const rf_object *object = instr->object;
    if (!object || !object->written || object->space == RF_SPACE_PRIVATE) return;
    memory *m = &((rf_check_run *)context)->objects[object->id];
    access_kind kind = kind_of(instr);
    if (m->visits[kind] || !m->count) return;
    m->visits[kind] = calloc((size_t)(m->count * visits_kept(kind)), sizeof(visit));
    if (!m->visits[kind]) rf_abandon(rf_out_of_memory());
}

void rf_check_bind_objects(rf_check_run *run) {
    const rf_span *global = run->launch->globals;
    run->objects = RF_NEW(&run->arena, memory, (size_t)run->func->objects.count);
    for (int i = 0; i < run->func->objects.count; i++) {
        const rf_object *object = run->func->objects.at[i];
        memory *m = &run->objects[i];
        *m = (memory){.object = object, .count = object->count, .lowest = INT64_MAX, .highest = -1};
        m->size = (int64_t)rf_dtype_size(object->type);
        if (object->space == RF_SPACE_GLOBAL) {
            m->span = *global++;
            if (m->span.offset < 0 || m->span.offset >= m->span.buffer->bytes) continue;
            m->count = (m->span.buffer->bytes - m->span.offset) / m->size;
            m->bytes = rf_check_bytes(m->span);
            m->flags = rf_check_flags(m->span);
        } else if (object->space == RF_SPACE_CONSTANT) {
            m->bytes = (unsigned char *)object->data;
        } else {
            m->bytes = rf_alloc(&run->arena, (size_t)local_bytes(run, m), 1);
            m->flags = rf_alloc(&run->arena, (size_t)local_bytes(run, m), 1);
        }
    }
    rf_ir_walk(&run->func->body, make_room_for_visits, run);
}

void rf_check_unset_locals(rf_check_run *run) {
    for (memory *m = run->objects; m < run->objects + run->func->objects.count; m++) {
        if (m->object->space != RF_SPACE_SHARED && m->object->space != RF_SPACE_PRIVATE) continue;
        memset(m->flags, false, (size_t)local_bytes(run, m));
        for (access_kind kind = 0; kind < ACCESS_KINDS; kind++)
            if (m->visits[kind])
                memset(m->visits[kind], 0, (size_t)(m->count * visits_kept(kind)) * sizeof(visit));
    }
}

void rf_check_unbind_objects(rf_check_run *run) {
    for (int i = 0; run->objects && i < run->func->objects.count; i++)
        for (access_kind kind = 0; kind < ACCESS_KINDS; kind++) free(run->objects[i].visits[kind]);
}

static const char *name_of(rf_check_run *run, const memory *m) {
    if (m->object->name) return m->object->name;
    rf_text text = {.arena = &run->arena};
    rf_text_printf(&text, "@%d", m->object->id);
    return text.data;
}

static bool touched_below(const memory *a, const memory *b) {
    return a->highest < 0 || b->highest < 0 ||
           a->span.offset + (a->highest + 1) * a->size <= b->span.offset + b->lowest * b->size;
}

// Back ends tell their compilers that a written global overlaps no other.
void rf_check_overlaps(rf_check_run *run) {
    const memory *end = run->objects + run->func->objects.count;
    for (const memory *a = run->objects; a < end; a++)
        for (const memory *b = run->objects; a->span.buffer && a->object->written && b < end; b++)
            if (a != b && a->span.buffer == b->span.buffer && !touched_below(a, b) &&
                !touched_below(b, a))
                rf_abandon(rf_fail(RF_ERR_KERNEL, "overlap: %s writes %s, which overlaps %s",
                                   run->func->name, name_of(run, a), name_of(run, b)));
}

// ---- Accesses

// "thread 3 of block 0 reads x[7]"
static const char *visit_text(rf_check_run *run, const visit *v, int64_t index) {
    rf_text text = {.arena = &run->arena};
    rf_text_printf(&text, "%s %s %s[%lld]", rf_check_thread_text(run, v->block, v->thread),
                   verbs[kind_of(v->instr)], name_of(run, &run->objects[v->instr->object->id]),
                   (long long)index);
    return text.data;
}

static void check_alignment(rf_check_run *run, const memory *m, const visit *now, int64_t index) {
    const rf_instr *access = now->instr;
    int64_t width = access->args[0]->lanes == 1 ? m->size * access->lanes : m->size;
    if (width > WIDEST_ACCESS) width = WIDEST_ACCESS;
    if ((m->span.offset + index * m->size) & (width - 1))
        rf_check_report(run, access, "misaligned: %s, whose address is no multiple of %lld,",
                        visit_text(run, now, index), (long long)width);
}

static bool unordered(const visit *earlier, const visit *now) {
    return earlier->instr && (earlier->block != now->block ||
                              (earlier->phase == now->phase && earlier->thread != now->thread));
}

static void report_race(rf_check_run *run, const visit *earlier, const visit *now, int64_t index) {
    const char *first = visit_text(run, earlier, index), *second = visit_text(run, now, index);
    const char *place = rf_check_place_text(run, earlier->instr);
    if (rf_check_is_loop(run))
        rf_check_report(run, now->instr,
                        "the iterations of a parallel loop depend on each other: %s at %s, and %s",
                        first, place, second);
    rf_check_report(run, now->instr, "race: %s at %s, and %s %s", first, place,
                    earlier->block == now->block ? "with no barrier between them"
                                                 : "in the same launch",
                    second);
}

static void check_races(rf_check_run *run, const memory *m, const visit *now, int64_t index) {
    access_kind own = kind_of(now->instr);
    for (access_kind kind = 0; kind < ACCESS_KINDS; kind++) {
        if (!m->visits[kind] || (kind == own && own != WRITING)) continue;
        for (int i = 0; i < visits_kept(kind); i++) {
            const visit *earlier = &m->visits[kind][index * visits_kept(kind) + i];
            if (unordered(earlier, now)) report_race(run, earlier, now, index);
        }
    }
    visit *kept = &m->visits[own][index * visits_kept(own)];
    kept[unordered(kept, now)] = *now;
}

static bool is_set(const memory *m, int64_t at) {
    if (!m->flags || !memchr(m->flags + at, false, (size_t)m->size)) return true;
    if (!m->span.buffer || !m->span.buffer->mapped) return false;
    for (int64_t i = at; i < at + m->size; i++) // The host writes mapped memory unseen.
        if (m->bytes[i] != RF_CHECK_POISON) return true;
    return false;
}

void *rf_check_locate(rf_thread *thread, const rf_instr *access, int64_t index, int lane) {
    rf_check_run *run = thread->context;
    memory *m = &run->objects[access->object->id];
    visit now = {access, run->block, run->phase, (int)(thread - run->threads)};
    if (index < 0 || index >= m->count)
        rf_check_report(run, access, "out of bounds: %s, of %lld elements,",
                        visit_text(run, &now, index), (long long)m->count);
    check_alignment(run, m, &now, access->args[0]->lanes == 1 ? index - lane : index);
    if (m->visits[kind_of(access)]) check_races(run, m, &now, index);
    if (index < m->lowest) m->lowest = index;
    if (index > m->highest) m->highest = index;

    int64_t at = index * m->size;
    if (m->object->space == RF_SPACE_PRIVATE) at += now.thread * m->count * m->size;
    if (access->op == RF_OP_STORE)
        memset(m->flags + at, true, (size_t)m->size);
    else if (!is_set(m, at))
        rf_check_report(run, access, "unset memory: %s, %s", visit_text(run, &now, index),
                        m->object->space == RF_SPACE_PRIVATE
                            ? "which it has not set,"
                            : "which nothing is sure to have set by then,");
    return m->bytes + at;
}
