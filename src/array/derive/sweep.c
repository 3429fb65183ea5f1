#include "array/derive/sweep.h"

#include "array/derive/copies.h"
#include "array/derive/ownership.h"
#include "array/derive/rule.h"
#include "array/shard.h"
#include "device/watch.h"
#include "graph/call.h"
#include "graph/checkpoint.h"
#include "graph/eval.h"
#include "graph/order.h"
#include "graph/record.h"

enum {
    STEPS_BETWEEN_FLUSHES = 60,
    STEPS_IN_A_CALL = 30,        // Calls do not fuse, and each stores its results.
    STEPS_IN_A_SMALL_CALL = 8,   // In a short sweep, a flush costs more time than it saves memory.
    SMALL_CALL = 1 << 20,        // Bytes of results.
    LARGEST_EXPANSION = 1 << 20, // Bytes beyond its inputs' that a flush may store for one value.
    NONE = -1
};

// A traced node that lies between an x and y.
typedef struct {
    rf_node *node;
    rf_node *const *inputs;
    int *sources;      // For each input, its entry, or NONE if it does not vary.
    int last_consumer; // An entry.
    bool asked_for, listed;
    bool is_sent; // It goes into a communication on the way.
    rf_array derivative;
} entry;

typedef struct {
    const rf_question *question;
    rf_arena arena;
    RF_LIST(entry) entries;      // Oldest first.
    int result;                  // The entry of y, or NONE.
    rf_node *last_communication; // On the way, or NULL.
    bool y_is_part, spans_ranks;
    int *asked;        // The entry of each x, or NONE.
    RF_LIST(int) live; // Includes every entry that has a derivative.
    RF_LIST(rf_node *) flushed, to_flush;
    int steps;
    uint64_t flushed_serial; // Of the newest node, at the start or the last flush.

    // Room for one step.
    bool *active;
    rf_array *operands, *results, **sums;
} sweep;

// ---- The way from the xs to y

static rf_node *const *inputs_of(const rf_node *node) {
    while (node->record.recipe == RF_NODE_REDUCE || node->record.recipe == RF_NODE_PARTIAL) {
        if (node->inputs[0]->record.recipe != RF_NODE_PARTIAL) break;
        node = node->inputs[0];
    }
    return node->inputs;
}

static int output_count(const rf_node *node) {
    return node->record.recipe == RF_NODE_CALL ? node->as.call->output_count : 1;
}

static void add_entry(sweep *s, rf_node *node, uint64_t on_the_way, uint64_t is_asked) {
    entry e = {.node = node, .inputs = inputs_of(node), .asked_for = node->visit == is_asked};
    e.sources = RF_NEW(&s->arena, int, (size_t)node->record.input_count);
    bool varies = e.asked_for;
    for (int k = 0; k < node->record.input_count; k++) {
        e.sources[k] = e.inputs[k]->visit == on_the_way ? e.inputs[k]->position : NONE;
        if (e.sources[k] == NONE) continue;
        s->entries.at[e.sources[k]].last_consumer = s->entries.count;
        varies = true;
    }
    if (!varies) return;
    if (rf_is_communication(node)) s->last_communication = node;
    node->visit = on_the_way;
    node->position = s->entries.count;
    RF_PUSH(&s->arena, s->entries, e);
}

// It also leads to `further`, unless that is NULL.
static void trace_way(sweep *s, rf_node *further) {
    const rf_question *q = s->question;
    uint64_t needed = rf_new_visit(), is_asked = rf_new_visit(), on_the_way = rf_new_visit(),
             oldest = UINT64_MAX;
    for (int i = 0; i < q->count; i++)
        if (rf_node_is_traced(q->xs[i]) && q->xs[i]->record.serial < oldest)
            oldest = q->xs[i]->record.serial;
    RF_LIST(rf_node *) ancestors = {0};
    rf_node *newest = rf_node_is_traced(q->y) ? q->y : NULL;
    if (further && (!newest || further->record.serial > newest->record.serial)) newest = further;
    if (further) further->visit = needed;
    q->y->visit = needed;
    s->entries.count = 0;
    for (rf_node *node = newest; node && node->record.serial >= oldest;
         node = rf_record_previous(node)) {
        if (node->visit != needed) continue;
        RF_PUSH(&s->arena, ancestors, node);
        for (int k = 0; k < node->record.input_count; k++) inputs_of(node)[k]->visit = needed;
    }
    for (int i = 0; i < q->count; i++) q->xs[i]->visit = is_asked;
    for (int i = ancestors.count - 1; i >= 0; i--)
        add_entry(s, ancestors.at[i], on_the_way, is_asked);
    s->result = q->y->visit == on_the_way ? q->y->position : NONE;
    s->spans_ranks = s->last_communication || s->y_is_part;
    s->asked = RF_NEW(&s->arena, int, (size_t)q->count);
    for (int i = 0; i < q->count; i++)
        s->asked[i] = q->xs[i]->visit == on_the_way ? q->xs[i]->position : NONE;
}

// Another rank's y may need a later communication than this one's does.
static void find_way(sweep *s) {
    trace_way(s, NULL);
    rf_node *newest = s->last_communication;
    if (s->spans_ranks) rf_must(rf_ranks->agree_on_newest(&newest));
    if (newest != s->last_communication) trace_way(s, newest);
}

// A communication sends its first input. The others only keep it in order.
static void mark_sent(sweep *s) {
    for (int index = s->entries.count - 1; index >= 0; index--) {
        const entry *e = &s->entries.at[index];
        int count = rf_is_communication(e->node) ? 1 : e->is_sent ? e->node->record.input_count : 0;
        for (int k = 0; k < count; k++)
            if (e->sources[k] != NONE) s->entries.at[e->sources[k]].is_sent = true;
    }
}

static void make_room(sweep *s) {
    size_t most = 1;
    for (int i = 0; i < s->entries.count; i++) {
        const rf_node *node = s->entries.at[i].node;
        size_t needed = (size_t)node->record.input_count + (size_t)output_count(node);
        if (needed > most) most = needed;
    }
    s->active = RF_NEW(&s->arena, bool, most);
    s->operands = RF_NEW(&s->arena, rf_array, most);
    s->results = RF_NEW(&s->arena, rf_array, most);
    s->sums = RF_NEW(&s->arena, rf_array *, most);
}

// The entries that hold a step's derivatives: its own, or those of a call's outputs, which follow
// it.
static int results_end(const sweep *s, int index) {
    int end = index + 1;
    while (end < s->entries.count && s->entries.at[end].node->record.recipe == RF_NODE_OUTPUT &&
           s->entries.at[end].inputs[0] == s->entries.at[index].node)
        end++;
    return end;
}

static int results_start(const sweep *s, int index) {
    return index + (s->entries.at[index].node->record.recipe == RF_NODE_CALL);
}

static int place_among_outputs(const entry *e) {
    return e->node->record.recipe == RF_NODE_OUTPUT ? e->node->as.output : 0;
}

// ---- Keeping pending work bounded

static void note_live(sweep *s, int index) {
    entry *e = &s->entries.at[index];
    if (e->listed || !e->derivative.id) return;
    e->listed = true;
    RF_PUSH(&s->arena, s->live, index);
}

static void forget_derivative(entry *e) {
    rf_handle_free(e->derivative.id);
    e->derivative = (rf_array){0};
}

// False if one of them is a broadcast that should never be stored.
static bool gather_live(sweep *s) {
    bool storable = true;
    int kept = s->to_flush.count = 0;
    for (int i = 0; i < s->live.count; i++) {
        entry *e = &s->entries.at[s->live.at[i]];
        rf_node *node;
        e->listed = e->derivative.id != 0;
        if (!e->listed) continue;
        s->live.at[kept++] = s->live.at[i];
        rf_must(rf_node_of(e->derivative, &node));
        RF_PUSH(&s->arena, s->to_flush, node);
        int64_t bytes = rf_node_bytes(e->node);
        storable &= e->asked_for || !rf_node_is_pending(e->node) ||
                    bytes - LARGEST_EXPANSION <= e->node->pinned_bytes;
    }
    s->live.count = kept;
    return storable;
}

static uint64_t newest_serial(void) {
    return rf_record_newest() ? rf_record_newest()->record.serial : 0;
}

static int steps_in(const sweep *s, const rf_node *node) {
    if (node->record.recipe != RF_NODE_CALL) return 1;
    if (s->entries.count > STEPS_BETWEEN_FLUSHES) return STEPS_IN_A_CALL;
    int64_t bytes = 0;
    for (int i = 0; i < output_count(node) && bytes <= SMALL_CALL; i++)
        if (node->as.call->outputs[i]) bytes += rf_node_bytes(node->as.call->outputs[i]);
    return bytes <= SMALL_CALL ? STEPS_IN_A_SMALL_CALL : STEPS_IN_A_CALL;
}

// A flush looks at every live derivative, so they must be paid for. Their count is rounded, so that
// a loop's flushes stay in their places while it changes.
static int steps_to_flush(const sweep *s, const entry *e) {
    int live = 1 << (31 - __builtin_clz((unsigned)s->live.count | 1));
    return e->node->record.ends_trip ? live / 64 : STEPS_BETWEEN_FLUSHES + live / 4;
}

// Gives their count. The others would only make a plan's key differ.
static int put_pending_first(sweep *s) {
    int count = 0;
    for (int i = 0; i < s->to_flush.count; i++) {
        rf_node *node = s->to_flush.at[i];
        if (node->kind == RF_NODE_STORED) continue;
        s->to_flush.at[i] = s->to_flush.at[count];
        s->to_flush.at[count++] = node;
    }
    return count;
}

// Where the computation itself had a kernel boundary, so that a long loop's plans recur. What was
// stored on the way, or by the flush before, is then read by nothing pending, and is evicted.
static void flush_at(sweep *s, const entry *e) {
    s->steps += steps_in(s, e->node);
    if (s->steps < steps_to_flush(s, e) || rf_node_is_pending(e->node) || !gather_live(s)) return;
    s->steps = 0;
    rf_must(rf_evaluate_anywhere(put_pending_first(s), s->to_flush.at));
    for (rf_node *node = rf_record_newest(); node && node->record.serial > s->flushed_serial;
         node = rf_record_previous(node))
        if (!node->record.saving) rf_checkpoint_evict(node);
    s->flushed_serial = newest_serial();
    for (; s->flushed.count > 0; s->flushed.count--) {
        rf_node *node = s->flushed.at[s->flushed.count - 1];
        if (!node->record.saving) rf_checkpoint_evict(node);
        rf_node_release(node);
    }
    for (int i = 0; i < s->to_flush.count; i++) {
        RF_PUSH(&s->arena, s->flushed, s->to_flush.at[i]);
        rf_node_retain(s->to_flush.at[i]);
    }
}

// ---- Steps

static rf_site site_of(sweep *s, const entry *e) {
    for (int k = 0; k < e->node->record.input_count; k++) s->active[k] = e->sources[k] != NONE;
    for (int i = 0; i < output_count(e->node); i++) s->results[i] = (rf_array){0};
    return (rf_site){e->node,   e->node->record.input_count, output_count(e->node), e->inputs,
                     s->active, s->question->batch};
}

static bool any_given(int count, const rf_array *derivatives) {
    for (int i = 0; i < count; i++)
        if (derivatives[i].id) return true;
    return false;
}

static rf_status push_step(sweep *s, int index) {
    RF_TEMPORARIES;
    const entry *e = &s->entries.at[index];
    RF_WORK_FOR(e->node->caller, true);
    rf_site site = site_of(s, e);
    for (int k = 0; k < site.input_count; k++)
        s->operands[k] = s->active[k] ? s->entries.at[e->sources[k]].derivative : (rf_array){0};
    if (!any_given(site.input_count, s->operands) && !rf_is_communication(e->node)) return RF_OK;
    RF_TRY(rf_push_through(&site, s->operands, s->results));
    for (int i = results_start(s, index), end = results_end(s, index); i < end; i++) {
        rf_array tangent = s->results[place_among_outputs(&s->entries.at[i])];
        if (tangent.id) RF_TRY(rf_accumulate(&s->entries.at[i].derivative, tangent));
    }
    return RF_OK;
}

static rf_status pull_step(sweep *s, int index) {
    RF_TEMPORARIES;
    const entry *e = &s->entries.at[index];
    RF_WORK_FOR(e->node->caller, true);
    rf_site site = site_of(s, e);
    bool reaches_further = false;
    for (int k = 0; k < site.input_count; k++) {
        s->sums[k] = s->active[k] ? &s->entries.at[e->sources[k]].derivative : NULL;
        reaches_further |= s->active[k];
    }
    for (int i = results_start(s, index), end = results_end(s, index); i < end; i++)
        s->results[place_among_outputs(&s->entries.at[i])] = s->entries.at[i].derivative;
    return reaches_further &&
                   (any_given(site.output_count, s->results) || rf_is_communication(e->node))
               ? rf_pull_through(&site, s->results, s->sums)
               : RF_OK;
}

static void sweep_forward(sweep *s) {
    for (int index = 0; index < s->entries.count; index++) {
        const entry *e = &s->entries.at[index];
        if (e->node->record.recipe != RF_NODE_OUTPUT) rf_must(push_step(s, index));
        note_live(s, index);
        for (int k = 0; k < e->node->record.input_count; k++)
            if (e->sources[k] != NONE && e->sources[k] != s->result &&
                s->entries.at[e->sources[k]].last_consumer == index)
                forget_derivative(&s->entries.at[e->sources[k]]);
        flush_at(s, e);
    }
}

static void sweep_backward(sweep *s) {
    for (int index = s->entries.count - 1; index >= 0; index--) {
        const entry *e = &s->entries.at[index];
        flush_at(s, e);
        if (e->node->record.recipe == RF_NODE_OUTPUT) continue;
        rf_must(pull_step(s, index));
        for (int k = 0; k < e->node->record.input_count; k++)
            if (e->sources[k] != NONE) note_live(s, e->sources[k]);
        for (int i = index, end = results_end(s, index); i < end; i++)
            if (!s->entries.at[i].asked_for) forget_derivative(&s->entries.at[i]);
    }
}

// ---- Sweeps

typedef struct {
    sweep s;
    const rf_array *seeds;
    rf_array *results;
    int64_t size;
    int rank;
} job;

static void seed(sweep *s, int index, rf_array derivative) {
    if (index == NONE) return;
    rf_array *sum = &s->entries.at[index].derivative;
    *sum = sum->id ? rf_add(*sum, derivative) : rf_copy(derivative);
    rf_must(rf_status_of(*sum));
    note_live(s, index);
}

static rf_array answer(const sweep *s, int index, const rf_node *like) {
    rf_array derivative = index == NONE ? (rf_array){0} : s->entries.at[index].derivative;
    return rf_copy(rf_or_zeros(&(rf_site){.batch = s->question->batch}, derivative, like));
}

static void push_job(void *context) {
    job *j = context;
    sweep *s = &j->s;
    find_way(s);
    make_room(s);
    for (int i = 0; i < s->question->count; i++) {
        if (s->spans_ranks) rf_note_tangent(s->question->xs[i], j->seeds[i]);
        seed(s, s->asked[i], j->seeds[i]);
    }
    sweep_forward(s);
    j->results[0] = rf_array_result(answer(s, s->result, s->question->y));
}

static void pull_job(void *context) {
    job *j = context;
    sweep *s = &j->s;
    find_way(s);
    make_room(s);
    const rf_question *q = s->question;
    rf_copies copies = s->spans_ranks ? rf_copies_of(q->y, s->y_is_part) : (rf_copies){.count = 1};
    if (copies.count > 1) mark_sent(s);
    seed(s, s->result, copies.count > 1 ? rf_div(j->seeds[0], copies.count) : j->seeds[0]);
    sweep_backward(s);
    for (int i = 0; i < q->count; i++) {
        rf_array gradient = answer(s, s->asked[i], q->xs[i]);
        bool is_sent = s->asked[i] != NONE && s->entries.at[s->asked[i]].is_sent;
        if (s->spans_ranks) gradient = rf_gradient_over_copies(copies, q->xs[i], is_sent, gradient);
        j->results[i] = rf_array_result(gradient);
    }
}

static void extent_job(void *context) {
    job *j = context;
    trace_way(&j->s, NULL);
    for (int i = 0; i < j->s.entries.count; i++) {
        const rf_node *node = j->s.entries.at[i].node;
        int rank = node->shape.rank;
        if (node->record.recipe == RF_NODE_UPDATE && node->as.window->shape.rank > rank)
            rank = node->as.window->shape.rank;
        if (node->record.recipe == RF_NODE_SCATTER) rank += node->inputs[1]->shape.rank;
        if (node->size > j->size) j->size = node->size;
        if (rank > j->rank) j->rank = rank;
    }
}

static rf_status run(void (*work)(void *), job *j) {
    RF_TEMPORARIES;
    RF_HELD y = rf_node_retain(j->s.question->y);
    bool was_saving = rf_record_set_saving(false);
    j->s.flushed_serial = newest_serial();
    rf_status status = rf_attempt(work, j);
    if (j->s.spans_ranks && work != extent_job) status = rf_ranks->agree(status, NULL);
    rf_record_set_saving(was_saving);
    for (int i = 0; i < j->s.flushed.count; i++) rf_node_release(j->s.flushed.at[i]);
    rf_arena_free(&j->s.arena);
    return status;
}

rf_status rf_push_forward(const rf_question *question, const rf_array *tangents, rf_array *result) {
    return run(push_job, &(job){.s.question = question, .seeds = tangents, .results = result});
}

rf_status rf_pull_back(const rf_question *question, rf_array cotangent, rf_array *results) {
    return run(pull_job, &(job){.s.question = question, .seeds = &cotangent, .results = results});
}

rf_status rf_sweep_either_way(const rf_question *question, bool reverse, bool y_is_part,
                              rf_array seed, rf_array *result) {
    return run(reverse ? pull_job : push_job,
               &(job){.s = {.question = question, .y_is_part = y_is_part},
                      .seeds = &seed,
                      .results = result});
}

rf_status rf_sweep_extent(const rf_question *question, int64_t *size, int *rank) {
    job j = {.s.question = question, .size = 1};
    RF_TRY(run(extent_job, &j));
    if (j.s.spans_ranks) RF_TRY(rf_check_common_jacobian(question->y, question->xs[0]));
    *size = j.size;
    *rank = j.rank;
    return RF_OK;
}

rf_status rf_depends_on_any(const rf_question *question, bool *out) {
    job j = {.s.question = question};
    RF_TRY(run(extent_job, &j));
    *out = j.s.entries.count > 0;
    return RF_OK;
}
