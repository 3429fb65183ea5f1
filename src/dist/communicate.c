// Communication happens at the call, and its result is never evicted, so no rank repeats it alone.
//
// Each rank's record is its own, yet all must take the same communications in a derivative, in the
// same order. So one that any rank records is recorded by all, and has as further inputs a token
// from the one before, and everything that is watched. A sweep that reaches one then reaches all
// the earlier ones on every rank, and at each the ranks agree whether there is anything to send.
#include "dist/communicate.h"

#include <stdlib.h>
#include <string.h>

#include "array/derive/ownership.h"
#include "array/derive/watch.h"
#include "array/primitive.h"
#include "graph/eval.h"
#include "graph/fault.h"
#include "graph/record.h"

enum { RESULT, TOKEN, OUTPUTS };
enum { HAS_DERIVATIVE = 1, WANTS_DERIVATIVE = 2 }; // A note's flags.

typedef struct {
    rf_communication communication;
    uint64_t world, serial;
    rf_node *before; // The call whose token is among the inputs, or NULL.
    rf_traffic traffic[];
} details;

static rf_node *last_token;

static const details *details_of(const rf_node *call) { return rf_details(call); }

static bool has_last_token(void) {
    return last_token && rf_node_is_traced(last_token) &&
           details_of(last_token->inputs[0])->world == rf_world.serial;
}

static rf_note note_on(rf_array x, rf_likeness likeness) {
    rf_node *node;
    rf_status status = rf_node_of(x, &node);
    return status == RF_OK ? rf_note_of(node->type, &node->shape, likeness)
                           : (rf_note){.status = status};
}

rf_status rf_survey_arrays(rf_array x, bool is_given, rf_note note, const rf_note **notes) {
    rf_note full = is_given || x.id ? note_on(x, note.likeness) : (rf_note){0};
    if (!is_given) full = (rf_note){.status = full.status};
    if (note.status != RF_OK) full.status = note.status;
    full.step = RF_STEP_SURVEY;
    full.terms = note.terms;
    full.to = note.to;
    full.from = note.from;
    return rf_agree(full, notes);
}

// ---- Derivatives

static rf_communication communication_at(const rf_site *site) {
    const details *d = details_of(site->node);
    rf_communication c = d->communication;
    if (c.transfer.traffic) c.transfer.traffic = d->traffic;
    c.transfer.may_linger = false;
    return c;
}

static rf_status agree_on_need(const rf_site *site, uint32_t flags, bool *is_needed) {
    const details *d = details_of(site->node);
    if (d->world != rf_world.serial)
        return rf_fail(RF_ERR_UNSUPPORTED, "y was computed before the last rf_mpi_use");
    const rf_note *notes;
    RF_TRY(rf_agree((rf_note){.step = RF_STEP_DERIVATIVE, .terms = d->serial, .flags = flags},
                    &notes));
    *is_needed = rf_flags_of_any(notes) == (HAS_DERIVATIVE | WANTS_DERIVATIVE);
    return RF_OK;
}

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *outputs) {
    bool is_needed = false;
    RF_TRY(agree_on_need(site, WANTS_DERIVATIVE | (tangents[0].id != 0), &is_needed));
    if (!is_needed) return RF_OK;
    rf_communication c = communication_at(site);
    outputs[RESULT] = rf_communicate(&c, rf_or_zeros(site, tangents[0], site->inputs[0]));
    return rf_status_of(outputs[RESULT]);
}

static rf_array sent_back(rf_communication c, const rf_shape *shape, rf_array cotangent) {
    if (!c.transfer.traffic) return rf_sum_over_ranks(cotangent);
    rf_traffic back[rf_world.size];
    for (int r = 0; r < rf_world.size; r++)
        back[r] = (rf_traffic){c.transfer.traffic[r].received, c.transfer.traffic[r].sent};
    bool was_copied = c.transfer.pattern == RF_GATHER;
    c = (rf_communication){{.pattern = RF_EXCHANGE, .traffic = back},
                           was_copied ? RF_SHAPE(rf_world.size, rf_shape_size(shape)) : *shape,
                           .likeness = RF_SAME_TYPE};
    rf_array shares = rf_communicate(&c, cotangent);
    return was_copied ? rf_reshape(rf_sum(shares, 0), *shape) : shares;
}

static rf_status pull(const rf_site *site, const rf_array *cotangents, rf_array *const *sums) {
    const rf_node *x = site->inputs[0];
    rf_array cotangent = cotangents[RESULT];
    bool is_needed = false;
    RF_TRY(agree_on_need(site, (site->active[0] ? WANTS_DERIVATIVE : 0) | (cotangent.id != 0),
                         &is_needed));
    if (!is_needed) return RF_OK;
    rf_communication c = communication_at(site);
    if (!cotangent.id) cotangent = rf_array_filled(x->device, x->type, c.shape, 0);
    rf_array share = sent_back(c, &x->shape, cotangent);
    return site->active[0] ? rf_accumulate(sums[0], share) : rf_status_of(share);
}

static rf_status refuse_to_repeat(const rf_node *call, rf_node **outputs) {
    (void)call, (void)outputs;
    return rf_fail(RF_ERR_UNSUPPORTED, "this would repeat a communication between ranks");
}

static const rf_derivative_rule rule = {push, pull, false};
static const rf_primitive primitive = {
    .name = "communication", .run = refuse_to_repeat, .derivative = &rule, .communicates = true};

// ---- The record

static uint64_t next_serial(void) {
    static uint64_t world, serial;
    if (world != rf_world.serial) serial = 0;
    world = rf_world.serial;
    return ++serial;
}

static rf_status make_call(const rf_communication *c, uint64_t serial, rf_node *x,
                           rf_node *outputs[OUTPUTS]) {
    size_t traffic_size = c->transfer.traffic ? (size_t)rf_world.size * sizeof(rf_traffic) : 0;
    details *d = malloc(sizeof *d + traffic_size);
    rf_node **inputs = calloc((size_t)rf_list_watched(NULL) + 2, sizeof(rf_node *));
    rf_status status = d && inputs ? RF_OK : rf_out_of_memory();
    if (status == RF_OK) {
        *d =
            (details){*c, rf_world.serial, serial, has_last_token() ? last_token->inputs[0] : NULL};
        if (traffic_size) memcpy(d->traffic, c->transfer.traffic, traffic_size);
        int count = 0;
        inputs[count++] = x;
        if (has_last_token()) inputs[count++] = last_token;
        count += rf_list_watched(inputs + count);
        rf_output_type types[] = {[RESULT] = {x->type, c->shape}, [TOKEN] = {.type = RF_F32}};
        status = rf_node_call(&(rf_call_request){&primitive, d, sizeof *d + traffic_size, x->device,
                                                 count, OUTPUTS, inputs, types},
                              outputs);
    }
    free(d);
    free(inputs);
    return status;
}

static rf_status record(const rf_communication *c, rf_node *x, rf_buffer *result, rf_node **out) {
    uint64_t serial = next_serial(); // Even if the rest fails, since the other ranks count it.
    rf_buffer *unread;
    rf_node *outputs[OUTPUTS];
    RF_TRY(rf_buffer_new(x->device, 0, false, &unread));
    rf_status status = make_call(c, serial, x, outputs);
    for (int i = 0; i < OUTPUTS && status == RF_OK; i++) {
        outputs[i]->opaque = true;
        rf_node_set_stored(outputs[i], (rf_span){i == RESULT ? result : unread, 0}, NULL);
    }
    rf_buffer_release(unread);
    RF_TRY(status);
    rf_node_release(last_token);
    last_token = outputs[TOKEN];
    *out = outputs[RESULT];
    (*out)->record.uses = c->transfer.pattern == RF_EXCHANGE ? RF_AS_OWN : RF_AS_COMMON;
    return RF_OK;
}

// Only a token that is still in the record keeps its call alive.
static rf_node *call_before(const rf_node *call) {
    rf_node *before = details_of(call)->before;
    return before && rf_node_is_traced(call->inputs[1]) ? before : NULL;
}

rf_status rf_agree_on_newest(rf_node **call) {
    const rf_note *notes;
    int64_t newest = *call ? (int64_t)details_of(*call)->serial : 0, own = newest;
    RF_TRY(rf_agree((rf_note){.step = RF_STEP_SURVEY, .dim = {own}}, &notes));
    for (int r = 0; r < rf_world.size; r++)
        if (notes[r].dim[0] > newest) newest = notes[r].dim[0];
    if (newest == own) return RF_OK;
    *call = has_last_token() ? last_token->inputs[0] : NULL;
    while (*call && details_of(*call)->serial > (uint64_t)newest) *call = call_before(*call);
    return RF_OK;
}

// ---- Communicating

static rf_status make_ready(rf_node *x, const rf_shape *shape, rf_buffer **result) {
    RF_TRY(rf_check_shape(x->type, shape));
    RF_TRY(rf_evaluate(1, &x));
    RF_TRY(rf_fault_check(x->as.stored.fault));
    RF_TRY(rf_node_unmap(x));
    return rf_buffer_new(x->device, rf_shape_size(shape) * (int64_t)rf_dtype_size(x->type), false,
                         result);
}

rf_array rf_communicate(const rf_communication *c, rf_array x) {
    rf_note note = note_on(x, c->likeness);
    rf_node *source = NULL;
    rf_buffer *result = NULL;
    if (note.status == RF_OK) note.status = rf_node_of(x, &source);
    if (note.status == RF_OK) note.status = make_ready(source, &c->shape, &result);
    if (note.status != RF_OK) return rf_array_failed(rf_agree(note, NULL));
    note.terms = c->terms;
    if (c->widened_from) note.type = c->widened_from;
    note.flags = rf_node_is_traced(source) ? RF_FLAG_RECORDED : 0;

    rf_transfer transfer = c->transfer;
    transfer.type = source->type;
    uint32_t flags = 0;
    RF_HELD node = NULL;
    rf_status status = rf_run_transfer(&transfer, note, source->as.stored.span, result, &flags);
    if (status == RF_OK && (flags & RF_FLAG_RECORDED))
        status = record(c, source, result, &node);
    else if (status == RF_OK)
        status = rf_node_stored((rf_span){result, 0}, source->type, &c->shape, NULL, &node);
    rf_buffer_release(result);
    return status == RF_OK ? rf_array_of(node) : rf_array_failed(status);
}

// Narrow types are summed in 32 bits: MPI has no halves, and some saturate where C would wrap.
rf_array rf_sum_over_ranks(rf_array x) {
    rf_node *node;
    rf_status status = rf_node_of(x, &node);
    if (status != RF_OK) return rf_array_failed(rf_agree_on(status, NULL));
    rf_dtype type = node->type, wide = rf_dtype_size(type) >= 4 ? type
                                       : rf_is_half(type)       ? RF_F32
                                                                : RF_I32;
    rf_communication sum = {{.pattern = RF_SUM}, node->shape, RF_SAME_SHAPE, .widened_from = type};
    return rf_cast(rf_communicate(&sum, rf_cast(x, wide)), type);
}
