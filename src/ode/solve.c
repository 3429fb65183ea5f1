// rf_ode_solve. The host chooses the steps; each is planned as a whole, and has one number to read.
#include <inttypes.h>
#include <stdlib.h>

#include "graph/record.h"
#include "ode/step.h"

typedef struct {
    rf_ode_system system;
    const rf_ode_problem *problem;
    rf_array u, rate; // Variables. The slope is kept only by Tsit5, which has it for nothing.
    double now, wanted;
    rf_array *states;
    int next; // Of the times, the first that has no state yet.
} solver;

static double time_at(const solver *s, double elapsed) {
    return s->problem->start + s->problem->direction * elapsed;
}

static double span_of(const solver *s) { return s->problem->elapsed[s->problem->count - 1]; }

static rf_array in_tolerances(const solver *s, rf_array x, rf_array size) {
    const rf_ode_options *o = s->system.options;
    return rf_div(rf_abs(rf_detach(x)), rf_add(o->atol, rf_mul(o->rtol, size)));
}

static rf_array size_of(rf_array u) { return rf_abs(rf_detach(u)); }

static rf_status choose_first_step(solver *s, rf_array rate) {
    RF_TEMPORARIES;
    double largest[2];
    rf_array both[] = {rf_max(in_tolerances(s, s->u, size_of(s->u)), RF_ALL),
                       rf_max(in_tolerances(s, rate, size_of(s->u)), RF_ALL)};
    RF_TRY(rf_read(rf_stack(2, both, 0), largest, RF_F64, 2));
    s->wanted = first_step(largest[0], largest[1], span_of(s));
    return RF_OK;
}

// Runs the step, and gives its error as next_step takes it. The stages are stored only on demand.
static rf_status run(const solver *s, const rf_ode_step *step, bool keeps_stages, double *error) {
    rf_array size = rf_maximum(size_of(step->u), size_of(step->v));
    rf_array squares = rf_square(in_tolerances(s, step->error, size));
    rf_array results[MOST_STAGES + 2] = {rf_mean(rf_add(squares, rf_mul(0, size)), RF_ALL),
                                         step->v};
    int count = 2;
    for (int j = keeps_stages ? 1 : TSIT5_STAGES; s->rate.id && j <= TSIT5_STAGES; j++)
        results[count++] = step->k[j];
    RF_TRY(rf_eval_all(count, results));
    return rf_read(results[0], error, RF_F64, 1);
}

static rf_status put_state(solver *s, rf_array state) {
    return rf_eval(s->states[s->next++] = rf_array_result(rf_copy(state)));
}

static rf_status accept(solver *s, const rf_ode_step *step, double end) {
    const double *times = s->problem->elapsed;
    while (times[s->next] < end) {
        double weights[MOST_STAGES];
        weigh_within_step((times[s->next] - s->now) / (end - s->now), weights);
        RF_TRY(put_state(s, rf_ode_combine(step->u, step->h, weights, TSIT5_STAGES + 1, step)));
    }
    while (s->next < s->problem->count && times[s->next] == end) RF_TRY(put_state(s, step->v));
    rf_node *last;
    RF_TRY(rf_node_of(step->v, &last));
    rf_record_end_trip(last);
    s->now = end;
    if (s->rate.id) RF_TRY(rf_assign(s->rate, step->k[TSIT5_STAGES]));
    return rf_assign(s->u, step->v);
}

static rf_status try_step(solver *s) {
    RF_TEMPORARIES;
    rf_ode_method method = s->system.options->method;
    double due = s->problem->elapsed[s->next], error = NAN;
    double end = end_of_step(s->now, s->wanted, method == RF_TSIT5 ? span_of(s) : due);
    double length = end - s->now;
    rf_ode_step step = {
        .t = time_at(s, s->now), .h = s->problem->direction * length, .u = s->u, .k = {s->rate}};
    RF_TRY((method == RF_STIFF ? rf_ode_stiff_step : rf_ode_explicit_step)(&s->system, &step));
    if (method == RF_RK4) {
        RF_TRY(rf_eval(step.v));
        return accept(s, &step, end);
    }
    if (!step.gave_up) RF_TRY(run(s, &step, due < end, &error));
    s->wanted = next_step(s->wanted, length, error);
    if (step.laboured) s->wanted = fmin(s->wanted, length);
    return error <= 1 ? accept(s, &step, end) : RF_OK;
}

static rf_status start(solver *s) {
    const rf_ode_options *o = s->system.options;
    RF_TRY(rf_eval(s->u));
    while (s->next < s->problem->count && s->problem->elapsed[s->next] == 0)
        s->states[s->next++] = rf_copy(s->u);
    s->wanted = o->step;
    if (o->method == RF_RK4 || s->next == s->problem->count) return RF_OK;
    rf_array rate = rf_ode_slope(&s->system, s->problem->start, s->u);
    RF_TRY(rf_eval(rate));
    if (o->step == 0) RF_TRY(choose_first_step(s, rate));
    if (o->method == RF_TSIT5)
        s->rate = rate;
    else
        rf_free(rate);
    return RF_OK;
}

static rf_status integrate(solver *s) {
    const rf_ode_options *o = s->system.options;
    RF_TRY(start(s));
    for (int64_t steps = 0; s->next < s->problem->count; steps++) {
        if (steps == o->max_steps)
            return rf_fail(RF_ERR_NUMERIC,
                           "it ran out of steps at t = %g, after %" PRId64 "; raise max_steps%s",
                           time_at(s, s->now), steps,
                           o->method == RF_TSIT5 ? ", or try RF_STIFF" : "");
        if (is_too_short(s->wanted, s->now))
            return rf_fail(RF_ERR_NUMERIC,
                           "the solution blew up at t = %g: there the state or its slope is not "
                           "finite, or changes too fast for any step%s",
                           time_at(s, s->now),
                           o->method == RF_STIFF ? "; RF_STIFF also needs a finite Jacobian" : "");
        RF_TRY(try_step(s));
        rf_record_drop_unwatched(); // The step's own watches have ended.
    }
    return RF_OK;
}

// RK4 looks at nothing on the way, and need not: what is not finite stays so.
static rf_status check_finite(const solver *s, rf_array states) {
    rf_array rows = rf_reshape(rf_detach(states), RF_SHAPE(s->problem->count, -1));
    int64_t sound;
    RF_TRY(rf_read(rf_count_nonzero(rf_all(rf_isfinite(rows), 1), RF_ALL), &sound, RF_I64, 1));
    if (sound == s->problem->count) return RF_OK;
    return rf_fail(RF_ERR_NUMERIC,
                   "the solution blew up: it is not finite at t = %g; try a shorter step, or a "
                   "method that chooses its own",
                   time_at(s, s->problem->elapsed[sound]));
}

static rf_array stacked_states(solver *s) {
    RF_TRY_ARRAY(integrate(s));
    rf_array states = rf_stack(s->problem->count, s->states, 0);
    if (s->system.options->method == RF_RK4) RF_TRY_ARRAY(check_finite(s, states));
    return states;
}

static rf_status check_system(const rf_node *u0, rf_ode_options options) {
    if (options.outcomes)
        return rf_fail(RF_ERR_ARGUMENT, ".outcomes is for ensembles; this call fails if its one "
                                        "trajectory does");
    if (!u0->size || u0->shape.rank == RF_MAX_RANK)
        return rf_fail(RF_ERR_SHAPE, "u0 has shape %s; it needs an element, and fewer than %d axes",
                       rf_shape_text(&u0->shape).text, RF_MAX_RANK);
    if (options.method == RF_STIFF && rf_is_complex(u0->type))
        return rf_fail(RF_ERR_TYPE, "RF_STIFF needs a real state; stack the two parts of u0");
    return RF_OK;
}

rf_array rf_ode_solve(rf_array (*slope)(double t, rf_array u, void *context), void *context,
                      rf_array u0, rf_array times, rf_ode_options options) {
    RF_ENTER();
    RF_TEMPORARIES;
    RF_ODE_PROBLEM problem = {0};
    rf_node *first;
    if (!slope) return rf_array_failed(rf_fail(RF_ERR_ARGUMENT, "the slope's function is NULL"));
    RF_TRY_ARRAY(rf_node_of(u0, &first));
    RF_TRY_ARRAY(check_system(first, options));
    RF_TRY_ARRAY(rf_ode_pose(first->type, times, options, &problem));
    solver s = {.system = {slope, context, &problem.options},
                .problem = &problem,
                .u = rf_copy(rf_cast(u0, problem.type)),
                .states = calloc((size_t)problem.count, sizeof(rf_array))};
    rf_array states = s.states ? stacked_states(&s) : rf_array_failed(rf_out_of_memory());
    free(s.states);
    return rf_array_result(states);
}
