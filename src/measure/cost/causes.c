// Reads a rehearsal's tallies for what is known to waste time. Whether it does here is for the
// verdict.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "measure/cost/rehearsal.h"

enum {
    WASTEFUL_FETCH = 3,  // Times the bytes used, which an array of triples just escapes.
    LONG_THREAD = 250,   // Effort that would be worth sharing out.
    LONG_TASK = 1 << 20, // Likewise, on a CPU.
    MATH_STACK = 64,     // Bytes of local memory that sin and cos take in any kernel.
    FEW_COUNTERS = 4096, // Far fewer than a GPU has threads.
    MANY_UPDATES = 64,   // Of one.
    LEAST_IDLE = 16      // Effort in each thread, beyond that of a test at the edge.
};

typedef struct {
    const rf_rehearsal *rehearsal;
    rf_study *study;
    rf_instr_list instrs;
    double effort, threads;
    bool on_cpu, has_users_code;
} review;

static const rf_tally *tally_of(const review *r, const rf_instr *instr) {
    return &r->rehearsal->tallies[instr->id];
}

static bool touches_global(const rf_instr *instr) {
    return instr->object && instr->object->space == RF_SPACE_GLOBAL;
}

// The one with the highest score above 0, or NULL. `total` gets the sum of the scores.
static const rf_instr *worst(const review *r, double (*score)(const review *, const rf_instr *),
                             double *total) {
    const rf_instr *found = NULL;
    double highest = *total = 0;
    for (int i = 0; i < r->instrs.count; i++) {
        double own = score(r, r->instrs.at[i]);
        *total += own;
        if (own > highest) highest = own, found = r->instrs.at[i];
    }
    return found;
}

static bool is_users(const rf_instr *instr) {
    static const char shipped[] = "Rafter's";
    const rf_place *place = instr ? instr->place : NULL;
    return place && strncmp(place->file, shipped, strlen(shipped)) != 0;
}

// The words are followed by the instruction's place, if it has one.
RF_PRINTF(5)
static void report(const review *r, const char *cause, const char *advice, const rf_instr *instr,
                   const char *format, ...) {
    rf_text text = {.arena = r->rehearsal->arena};
    va_list args;
    va_start(args, format);
    rf_text_vprintf(&text, format, args);
    va_end(args);
    if (is_users(instr) && !instr->place->line) // An RF_MAP's expression.
        rf_text_printf(&text, ", in `%s`", instr->place->statement);
    else if (is_users(instr))
        rf_text_printf(&text, ", at %s", rf_ir_place_text(text.arena, r->rehearsal->func, instr));
    rf_finding *finding = &r->study->findings[r->study->finding_count++];
    *finding = (rf_finding){.cause = cause, .advice = advice};
    if (!r->has_users_code && !is_users(instr))
        finding->advice =
            "Rafter wrote this kernel. It may do better on arrays of another layout or "
            "shape, on sorted indices, or if rf_eval cuts a long expression in two.";
    (void)snprintf(finding->text, sizeof finding->text, "%s.", text.data);
}

static const char *name_of(const review *r, const rf_object *object) {
    rf_text text = {.arena = r->rehearsal->arena};
    if (object->name)
        rf_text_printf(&text, "`%s`", object->name);
    else
        rf_text_printf(&text, "an array of %s", rf_dtype_name(object->type));
    return text.data;
}

// ---- Memory

static double bytes_asked(const review *r, const rf_instr *instr) {
    if (!touches_global(instr)) return 0;
    const rf_tally *tally = tally_of(r, instr);
    return (tally->done - tally->collisions) * (double)rf_dtype_size(instr->object->type);
}

static double bytes_wasted(const review *r, const rf_instr *instr) {
    const rf_tally *tally = tally_of(r, instr);
    bool wastes =
        tally->fetched > (WASTEFUL_FETCH + 0.5) * tally->used && !rf_is_atomic_op(instr->op);
    return wastes ? tally->fetched - tally->used : 0;
}

static void find_uncoalesced(const review *r) {
    double wasted, asked;
    const rf_instr *access = worst(r, bytes_wasted, &wasted);
    worst(r, bytes_asked, &asked);
    if (!access || wasted < asked / 2) return;
    const rf_tally *tally = tally_of(r, access);
    char pattern[64] = "at scattered places";
    if (tally->stride)
        (void)snprintf(pattern, sizeof pattern, "with a stride of %" PRId64 " elements",
                       tally->stride);
    report(
        r, "uncoalesced",
        tally->stride
            ? "Make the last index the one that varies from thread to thread: swap the loops or "
              "the grid's axes, store the array transposed, or pass it through shared memory."
            : "Sort or renumber the data so that neighbouring threads use neighbouring elements.",
        access, "Neighbouring %s %s %s %s, so memory moves %.0f times the bytes that they use",
        r->on_cpu ? "lanes" : "threads", access->op == RF_OP_LOAD ? "read" : "write",
        name_of(r, access->object), pattern, tally->fetched / tally->used);
}

static double elements_updated(const review *r, const rf_instr *atomic) {
    return rf_reach_elements(r->rehearsal, &r->rehearsal->objects[atomic->object->id].reach[true]);
}

// An update that is written once has a copy for each trip that is unrolled or run in step.
static double updates_by(const review *r, const rf_instr *atomic) {
    double updates = 0;
    for (int i = 0; i < r->instrs.count; i++) {
        const rf_instr *copy = r->instrs.at[i];
        if (copy->op == atomic->op && copy->object == atomic->object &&
            copy->place == atomic->place)
            updates += tally_of(r, copy)->done;
    }
    return updates;
}

static double contended_updates(const review *r, const rf_instr *instr) {
    if (!touches_global(instr) || !rf_is_atomic_op(instr->op)) return 0;
    const rf_tally *tally = tally_of(r, instr);
    double elements = elements_updated(r, instr);
    bool crowded = elements <= FEW_COUNTERS && updates_by(r, instr) >= MANY_UPDATES * elements;
    return crowded || tally->collisions > tally->done / 2 ? tally->done : 0;
}

static double accesses(const review *r, const rf_instr *instr) {
    return touches_global(instr) ? tally_of(r, instr)->done : 0;
}

// One atomic for each warp or block, after a sum within it, is the remedy and not the fault.
static void find_contention(const review *r) {
    double updates, all;
    const rf_instr *atomic = worst(r, contended_updates, &updates);
    worst(r, accesses, &all);
    if (!atomic || updates < all / 10) return;
    double elements = elements_updated(r, atomic);
    report(r, "atomics",
           "Add up within each thread and block first, in a variable or in shared memory, and "
           "update once for each block. A `+=` on a scalar in a parallel loop does that for you.",
           atomic, "%.0f atomic updates queue for %.0f element%s of %s", updates_by(r, atomic),
           elements, elements == 1 ? "" : "s", name_of(r, atomic->object));
}

// ---- Arithmetic

static double effort_idle(const review *r, const rf_instr *instr) {
    return is_users(instr) ? tally_of(r, instr)->idle : 0;
}

static void find_divergence(const review *r) {
    double idle;
    const rf_instr *construct = worst(r, effort_idle, &idle);
    if (!construct || idle < r->effort / 2 || idle < LEAST_IDLE * r->threads) return;
    report(r, "divergence",
           "Give neighbouring threads the same kind and amount of work: sort or group the items, "
           "or run each case in a loop of its own.",
           construct, "%s sit idle for %.0f%% of the time, because they %s",
           r->on_cpu ? "The lanes of a vector" : "The threads of a warp",
           100 * idle / (idle + r->effort),
           rf_is_loop(construct) ? "take different numbers of trips" : "part ways");
}

static double double_effort(const review *r, const rf_instr *instr) {
    bool counts = is_users(instr) && instr->type == RF_F64 && rf_float_operations(instr);
    return counts ? tally_of(r, instr)->done * rf_effort_of(instr) : 0;
}

static void find_doubles(const review *r) {
    bool has_narrow = false;
    for (int i = 0; i < r->rehearsal->func->objects.count; i++) {
        const rf_object *object = r->rehearsal->func->objects.at[i];
        if (object->space != RF_SPACE_GLOBAL) continue;
        if (object->type == RF_F64) return;
        has_narrow |= rf_is_float(object->type);
    }
    const rf_cost *cost = &r->study->cost;
    double effort;
    const rf_instr *instr = worst(r, double_effort, &effort);
    if (!instr || !has_narrow || cost->float64_operations < cost->operations / 4) return;
    report(r, "doubles",
           "If float32 will do, write 0.5f for 0.5 and expf for exp, and pass numbers as floats.",
           instr, "None of its arrays is float64, but %.0f%% of its arithmetic is",
           100 * cost->float64_operations / cost->operations);
}

// ---- Resources

static void find_spills(const review *r) {
    int bytes = r->study->occupancy.local_bytes;
    if (bytes <= MATH_STACK) return;
    const rf_object *largest = NULL;
    for (int i = 0; i < r->rehearsal->func->objects.count; i++) {
        const rf_object *object = r->rehearsal->func->objects.at[i];
        if (object->space == RF_SPACE_PRIVATE && (!largest || object->count > largest->count))
            largest = object;
    }
    if (largest && 2 * largest->count * (int64_t)rf_dtype_size(largest->type) >= bytes)
        report(r, "spills",
               "An array stays in registers only if it is small and every index is a constant once "
               "the loops are unrolled. Shorten it, do without it, or put it in shared memory.",
               NULL, "Each thread keeps %d bytes in memory rather than registers, mostly for %s",
               bytes, name_of(r, largest));
    else
        report(r, "spills",
               "Keep fewer values alive at once, split the kernel, or use smaller blocks, whose "
               "threads get more registers.",
               NULL, "Each thread needs more than its %d registers, and spills %d bytes to memory",
               r->study->occupancy.registers, bytes);
}

static void find_low_occupancy(const review *r) {
    const rf_occupancy *o = &r->study->occupancy;
    const rf_rehearsal *re = r->rehearsal;
    int block = rf_block_threads(re->launch), units = re->device->target.units;
    int64_t blocks = rf_grid_blocks(re->launch);
    double percent = 100 * o->share;
    if (o->share > (r->on_cpu ? 0.5 : 0.25)) return;
    if (strcmp(o->limit, "registers") == 0)
        report(r, "occupancy", "Keep fewer values alive at once, or split the kernel.", NULL,
               "At %d registers a thread, only %.0f%% of the device's threads fit", o->registers,
               percent);
    else if (strcmp(o->limit, "shared memory") == 0)
        report(
            r, "occupancy", "Use smaller shared arrays, or more threads in a block.", NULL,
            "At %d bytes of shared memory for %d threads, only %.0f%% of the device's threads fit",
            o->shared_bytes, block, percent);
    else if (r->effort > (r->on_cpu ? LONG_TASK : LONG_THREAD) * r->threads)
        report(r, "occupancy",
               "Start more threads that each do less: make an inner loop parallel too, or batch "
               "several calls.",
               NULL, "The grid has only %" PRId64 " block%s for %d %s, and fills %.2g%% of them",
               blocks, blocks == 1 ? "" : "s", units, r->on_cpu ? "cores" : "multiprocessors",
               percent);
}

static void list_instr(const rf_instr *instr, void *context) {
    review *r = context;
    RF_PUSH(r->rehearsal->arena, r->instrs, instr);
    r->has_users_code |= is_users(instr) && instr->place->line;
    r->effort += tally_of(r, instr)->done * rf_effort_of(instr);
}

void rf_find_causes(const rf_rehearsal *re, rf_study *study) {
    review r = {.rehearsal = re,
                .study = study,
                .threads = (double)rf_grid_blocks(re->launch) * rf_block_threads(re->launch),
                .on_cpu = re->device->target.vector_bytes};
    rf_ir_walk(&re->func->body, list_instr, &r);
    find_contention(&r);
    find_uncoalesced(&r);
    find_spills(&r);
    find_low_occupancy(&r);
    find_divergence(&r);
    find_doubles(&r);
}
