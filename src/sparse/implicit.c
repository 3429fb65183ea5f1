// The call's inputs are the solution, b, and the operator's parameters.
#include "sparse/implicit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/derive/sweep.h"
#include "graph/record.h"
#include "sparse/capture.h"

enum { SOLUTION, RIGHT_SIDE, FIRST_PARAMETER };

typedef struct {
    rf_attachment counted;
    rf_system settings;             // Without handles or functions.
    rf_capture *a, *preconditioner; // The second may be NULL.
    bool is_checked;
} kept_system;

typedef struct {
    bool adjoint, converged;
} details;

static void destroy(rf_attachment *self) {
    kept_system *kept = (kept_system *)self;
    rf_capture_free(kept->a);
    rf_capture_free(kept->preconditioner);
    free(kept);
}

static kept_system *system_at(const rf_site *site) {
    return (kept_system *)site->node->as.call->attachment;
}

static const details *details_at(const rf_site *site) { return rf_details(site->node); }

static const rf_primitive solution;

static rf_array traced(kept_system *kept, rf_array x, rf_array b, details d) {
    int count = FIRST_PARAMETER + rf_capture_parameter_count(kept->a);
    rf_array inputs[count], result;
    inputs[SOLUTION] = x;
    inputs[RIGHT_SIDE] = b;
    for (int k = FIRST_PARAMETER; k < count; k++)
        inputs[k] = rf_array_of(rf_capture_parameters(kept->a)[k - FIRST_PARAMETER]);
    rf_output_type type = {rf_dtype_of(x), rf_shape_of(x)};
    rf_node *node;
    RF_TRY_ARRAY(
        rf_apply(&(rf_application){&solution, &d, sizeof d, count, 1, inputs, &type}, &result));
    RF_TRY_ARRAY(rf_node_of(result, &node));
    rf_call_attach(node, &kept->counted);
    return result;
}

// ---- Solving again

// A preconditioner that cannot be replayed only costs steps.
static rf_status check_captures(kept_system *kept) {
    bool is_whole;
    RF_TRY(rf_capture_is_whole(kept->a, &is_whole));
    if (!is_whole)
        return rf_fail(RF_ERR_UNSUPPORTED,
                       "a solution has no derivative unless its operator's function is linear and "
                       "takes its argument only through array calls and kernels: not through the "
                       "host, rf_detach, rf_custom or another iterative solver");
    if (kept->preconditioner) RF_TRY(rf_capture_is_whole(kept->preconditioner, &is_whole));
    if (!is_whole) {
        rf_capture_free(kept->preconditioner);
        kept->preconditioner = NULL;
    }
    kept->is_checked = true;
    return RF_OK;
}

static rf_status check_site(const rf_site *site) {
    if (!details_at(site)->converged)
        return rf_fail(RF_ERR_NUMERIC, "an iterative solver did not converge, so its result has no "
                                       "derivative; raise its max_steps or its tolerance");
    return system_at(site)->is_checked ? RF_OK : check_captures(system_at(site));
}

static rf_operator replayed(const rf_capture *capture, bool adjoint, rf_replay *room) {
    if (!capture) return (rf_operator){0};
    *room = (rf_replay){capture, rf_capture_parameters(capture), adjoint};
    return rf_replay_operator(room);
}

static rf_array solve_again(kept_system *kept, bool adjoint, rf_array b) {
    // Nested, its waits keep the lock: no other thread may change the record in a sweep.
    RF_ENTER();
    rf_system system = kept->settings;
    rf_replay a, preconditioner;
    bool transposes = adjoint && !system.method->is_hermitian;
    system.a = replayed(kept->a, transposes, &a);
    system.options.preconditioner = replayed(kept->preconditioner, transposes, &preconditioner);
    rf_cg_result result;
    RF_TRY_ARRAY(rf_refine(&system, b, &result));
    if (result.converged) return traced(kept, result.x, b, (details){adjoint, true});
    return rf_array_failed(rf_fail(
        RF_ERR_NUMERIC,
        "the iterative solve for a derivative %s after %" PRId64
        " steps, short of the tolerance; raise that or max_steps, or give a better preconditioner",
        result.broke_down ? "broke down" : "stopped", result.steps));
}

// ---- How a x varies with the parameters, while x stays

typedef struct {
    rf_question question;
    rf_node **parameters, **varied; // In the first list, the active ones are among the second.
    rf_array *derivatives;          // For each of the varied.
} variation;

static void end_variation(variation *v) {
    for (int i = 0; i < v->question.count; i++) rf_node_release(v->varied[i]);
    free(v->parameters);
    free(v->derivatives);
}

// Each active parameter is replaced by a new node, on which neither x nor the others depend.
static rf_status vary(const rf_site *site, variation *v) {
    size_t count = (size_t)site->input_count;
    v->parameters = calloc(2 * count, sizeof(rf_node *));
    v->derivatives = calloc(count, sizeof(rf_array));
    if (!v->parameters || !v->derivatives) return rf_out_of_memory();
    v->question.xs = v->varied = v->parameters + count;
    for (int k = FIRST_PARAMETER; k < site->input_count; k++) {
        rf_node **parameter = &v->parameters[k - FIRST_PARAMETER];
        *parameter = site->inputs[k];
        if (!site->active[k]) continue;
        RF_TRY(rf_node_watch(site->inputs[k], parameter));
        rf_node_unwatch(*parameter); // It stays traced, as its input is.
        v->varied[v->question.count++] = *parameter;
    }
    if (!v->question.count) return RF_OK;
    rf_replay replay = {system_at(site)->a, v->parameters, details_at(site)->adjoint};
    rf_array x = rf_array_of(site->node->as.call->outputs[0]);
    return rf_node_of(rf_operate(rf_replay_operator(&replay), x), &v->question.y);
}

#define VARIATION __attribute__((cleanup(end_variation))) variation

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    VARIATION v = {0};
    RF_TRY(check_site(site));
    RF_TRY(vary(site, &v));
    rf_array b = rf_or_zeros(site, tangents[RIGHT_SIDE], site->inputs[RIGHT_SIDE]), change;
    for (int k = FIRST_PARAMETER, i = 0; k < site->input_count; k++)
        if (site->active[k]) v.derivatives[i++] = rf_or_zeros(site, tangents[k], site->inputs[k]);
    if (v.question.count) {
        RF_TRY(rf_push_forward(&v.question, v.derivatives, &change));
        b = rf_sub(b, change);
    }
    *output = solve_again(system_at(site), details_at(site)->adjoint, b);
    return rf_status_of(*output);
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    VARIATION v = {0};
    RF_TRY(check_site(site));
    rf_array share = solve_again(system_at(site), !details_at(site)->adjoint, *cotangent);
    RF_TRY(rf_status_of(share));
    if (site->active[RIGHT_SIDE]) RF_TRY(rf_accumulate(sums[RIGHT_SIDE], share));
    RF_TRY(vary(site, &v));
    if (v.question.count) RF_TRY(rf_pull_back(&v.question, rf_neg(share), v.derivatives));
    for (int k = FIRST_PARAMETER, i = 0; k < site->input_count; k++)
        if (site->active[k]) RF_TRY(rf_accumulate(sums[k], v.derivatives[i++]));
    return RF_OK;
}

static rf_status give_solution(const rf_node *call, rf_node **outputs) {
    outputs[0] = rf_node_retain(call->inputs[SOLUTION]);
    return RF_OK;
}

static const rf_derivative_rule solution_rule = {push, pull, false};
static const rf_primitive solution = {
    .name = "an iterative solver", .run = give_solution, .derivative = &solution_rule};

// ---- The first solve

static bool is_traced(const rf_node *b, const rf_capture *a) {
    for (int i = 0; i < rf_capture_parameter_count(a); i++)
        if (rf_node_is_traced(rf_capture_parameters(a)[i])) return true;
    return rf_node_is_traced(b);
}

static rf_array keep_system(kept_system *kept, const rf_system *system, rf_array b,
                            const rf_cg_result *solved) {
    rf_node *node;
    RF_TRY_ARRAY(rf_node_of(b, &node));
    RF_TRY_ARRAY(rf_capture_new(system->a, b, &kept->a));
    if (!is_traced(node, kept->a)) return solved->x;
    if (rf_operator_is_given(system->options.preconditioner))
        RF_TRY_ARRAY(rf_capture_new(system->options.preconditioner, b, &kept->preconditioner));
    return traced(kept, solved->x, b, (details){false, solved->converged});
}

rf_array rf_trace_solution(const rf_system *system, rf_array b, const rf_cg_result *solved) {
    if (!rf_record_newest() || !rf_size(b)) return solved->x;
    kept_system *kept = malloc(sizeof *kept);
    if (!kept) return rf_array_failed(rf_out_of_memory());
    const rf_gmres_options *given = &system->options;
    *kept = (kept_system){.counted = {1, destroy},
                          .settings = {.method = system->method,
                                       .options = {.tolerance = given->tolerance,
                                                   .max_steps = given->max_steps,
                                                   .restart = given->restart}}};
    rf_array x = keep_system(kept, system, b, solved);
    rf_attachment_release(&kept->counted);
    return x;
}
