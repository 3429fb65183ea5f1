// A step of training: gradients, loss scaling, clipping and the update. None of it reads a value.
#include "array/derive/sweep.h"
#include "array/derive/watch.h"
#include "array/primitive.h"
#include "graph/record.h"
#include "nn/layer.h"
#include "nn/update.h"

enum { USUAL_SCALE = 1 << 16, STEPS_BEFORE_GROWTH = 2000 };

rf_status rf_watch_all(rf_table parameters) {
    RF_ENTER();
    RF_TRY(rf_check_table(parameters));
    rf_unwatch_replaced(parameters);
    const char *name;
    for (int i = 0; (name = rf_table_name(parameters, i)); i++) {
        rf_node *node;
        RF_TRY(rf_table_column(parameters, name, &node));
        if (rf_is_trained(name, node->type) && !node->record.watched)
            RF_TRY(rf_watch_column(parameters, name, node));
    }
    return RF_OK;
}

typedef struct {
    rf_optimizer optimizer;
    rf_table parameters;
    rf_optimizer_state *o;
    rf_arena arena;
    RF_LIST(rf_change) changes;
    RF_LIST(rf_array) wanted; // Evaluated together: the gradients, and what forward has set.
    rf_array loss;
    rf_table gradients;
    rf_array findings;
    rf_array scale; // That the changes' gradients have been multiplied by, if any.
} job;

static void add_change(job *j, const char *name, rf_node *parameter, rf_array gradient) {
    if (!rf_is_float(parameter->type))
        rf_abandon(rf_fail(RF_ERR_TYPE, "\"%s\" is %s, but only real floating arrays are trained",
                           name, rf_dtype_name(parameter->type)));
    RF_PUSH(&j->arena, j->changes,
            (rf_change){.name = name, .parameter = parameter, .gradient = gradient});
}

// ---- Loss scaling

static void start_scaling_if_needed(job *j) {
    rf_optimizer_state *o = j->o;
    double scale = o->first_scale;
    for (int i = 0; i < j->changes.count && scale == 0; i++)
        if (j->changes.at[i].parameter->type == RF_F16) scale = USUAL_SCALE;
    if (o->scaling[RF_SCALE] || scale == 0) return;
    rf_device *device = j->changes.at->parameter->device;
    for (int i = RF_SCALING_COUNT - 1; i >= 0; i--)
        rf_must(
            rf_hold_value(&o->scaling[i], rf_array_filled(device, rf_scaling_type(i), (rf_shape){0},
                                                          i == RF_SCALE ? scale : 0)));
}

// An overflow halves the scale, and a long run without one doubles it. It stays a normal number.
static void adjust_scale(rf_optimizer_state *o, rf_array overflowed) {
    rf_array scale = rf_array_of(o->scaling[RF_SCALE]);
    rf_array run = rf_where(overflowed, 0, rf_add(rf_array_of(o->scaling[RF_STEPS_AT_SCALE]), 1));
    rf_array grows = rf_equal(run, STEPS_BEFORE_GROWTH);
    rf_array moved = RF_MAP(overflowed ? scale / 2
                            : grows    ? scale * 2
                                       : scale,
                            overflowed, grows, scale);
    rf_array next[] = {[RF_SCALE] = rf_clip(moved, 0x1p-126, 0x1p127),
                       [RF_STEPS_AT_SCALE] = rf_where(grows, 0, run),
                       [RF_STEPS_SKIPPED] =
                           rf_add(rf_array_of(o->scaling[RF_STEPS_SKIPPED]), overflowed)};
    rf_must(rf_eval_all(RF_SCALING_COUNT, next));
    for (int i = 0; i < RF_SCALING_COUNT; i++) rf_must(rf_hold_value(&o->scaling[i], next[i]));
}

// ---- Gradients

static void list_watched(job *j) {
    const char *name;
    for (int i = 0; (name = rf_table_name(j->parameters, i)); i++) {
        rf_node *node;
        rf_must(rf_table_column(j->parameters, name, &node));
        if (node->record.watched) add_change(j, name, node, (rf_array){0});
        if (!node->record.watched && rf_node_is_pending(node))
            RF_PUSH(&j->arena, j->wanted, rf_array_of(node));
    }
    if (!j->changes.count)
        rf_abandon(rf_fail(RF_ERR_ARGUMENT,
                           "no parameter is watched: call rf_watch_all before computing each loss, "
                           "in a scope that is still open"));
}

rf_status rf_loss_node(rf_array loss, rf_node **out) {
    RF_TRY(rf_node_of(loss, out));
    if (rf_is_float((*out)->type) && (*out)->size == 1) return RF_OK;
    return rf_fail(
        (*out)->size != 1 ? RF_ERR_SHAPE : RF_ERR_TYPE,
        "the loss must be one real floating number, such as an rf_mean, not %s of shape %s",
        rf_dtype_name((*out)->type), rf_shape_text(&(*out)->shape).text);
}

static rf_node *loss_node(const job *j) {
    rf_node *loss;
    rf_must(rf_loss_node(j->loss, &loss));
    if (!rf_node_is_traced(loss))
        rf_abandon(rf_fail(RF_ERR_ARGUMENT, "the loss depends on nothing that is watched: call "
                                            "rf_watch_all before computing it"));
    return loss;
}

// Usually the wrong table was given. But it is no error, since a program may have a table for each
// of several branches, and step them all.
static void warn_if_first_loss_is_unrelated(rf_optimizer_state *o, const rf_question *question) {
    bool depends = o->has_seen_a_loss;
    if (!depends) rf_must(rf_depends_on_any(question, &depends));
    if (!depends)
        rf_warn("%s: the loss depends on something that is watched, but on nothing in this table, "
                "so every gradient is zero; give the table that the loss was computed from",
                rf_present_call().name);
    o->has_seen_a_loss = true;
}

static void differentiate(job *j) {
    list_watched(j);
    rf_node *loss = loss_node(j);
    start_scaling_if_needed(j);
    if (j->o->scaling[RF_SCALE]) j->scale = rf_array_of(j->o->scaling[RF_SCALE]);
    rf_array seed = j->scale.id ? rf_reshape(rf_cast(j->scale, loss->type), loss->shape)
                                : rf_array_filled(loss->device, loss->type, loss->shape, 1);
    int count = j->changes.count;
    rf_node **by = RF_NEW(&j->arena, rf_node *, (size_t)count);
    rf_array *gradients = RF_NEW(&j->arena, rf_array, (size_t)count);
    for (int i = 0; i < count; i++) by[i] = j->changes.at[i].parameter;
    rf_must(rf_status_of(seed));
    rf_question question = {loss, count, by, 0};
    warn_if_first_loss_is_unrelated(j->o, &question);
    rf_must(rf_pull_back(&question, seed, gradients));
    for (int i = 0; i < count; i++) RF_PUSH(&j->arena, j->wanted, gradients[i]);
    rf_must(rf_eval_all(j->wanted.count, j->wanted.at));
    for (int i = 0; i < count; i++) j->changes.at[i].gradient = gradients[i];
}

static void list_given(job *j) {
    rf_must(rf_check_table(j->gradients));
    const char *name;
    for (int i = 0; (name = rf_table_name(j->gradients, i)); i++) {
        rf_node *parameter, *gradient;
        rf_must(rf_table_column(j->parameters, name, &parameter));
        rf_must(rf_table_column(j->gradients, name, &gradient));
        if (!rf_is_float(gradient->type) || !rf_shape_equal(&gradient->shape, &parameter->shape))
            rf_abandon(rf_fail(rf_is_float(gradient->type) ? RF_ERR_SHAPE : RF_ERR_TYPE,
                               "the gradient of \"%s\" must be real, floating and of shape %s, not "
                               "%s of shape %s",
                               name, rf_shape_text(&parameter->shape).text,
                               rf_dtype_name(gradient->type),
                               rf_shape_text(&gradient->shape).text));
        add_change(j, name, parameter, rf_untraced(gradient));
    }
    if (!j->changes.count) rf_abandon(rf_fail(RF_ERR_ARGUMENT, "the table of gradients is empty"));
    for (int i = 0; i < j->changes.count; i++)
        RF_PUSH(&j->arena, j->wanted, j->changes.at[i].gradient);
    rf_must(rf_eval_all(j->wanted.count, j->wanted.at));
}

// ---- The update

static void find_memo(job *j, rf_change *c) {
    const rf_node *parameter = c->parameter, *first = j->changes.at->parameter;
    rf_shape shape = rf_memo_shape(j->o, parameter);
    rf_node *gradient;
    rf_must(rf_node_of(c->gradient, &gradient));
    if (parameter->device != first->device || gradient->device != first->device)
        rf_abandon(rf_fail(RF_ERR_DEVICE, "\"%s\" or its gradient is not on %s; move it with rf_to",
                           c->name, first->device->name));
    rf_must(rf_memo_add(j->o, c->name, &c->memo));
    const rf_node *rows = c->memo->rows;
    if (!rows && !j->o->steps)
        rf_must(rf_hold_value(&c->memo->rows,
                              rf_array_filled(first->device, rf_memo_type(parameter), shape, 0)));
    else if (!rows || rows->type != rf_memo_type(parameter) || rows->device != first->device ||
             !rf_shape_equal(&rows->shape, &shape))
        rf_abandon(
            rf_fail(RF_ERR_ARGUMENT,
                    "\"%s\" was not in this optimizer's first step, or has changed its size, "
                    "type or device; make another optimizer for it",
                    c->name));
}

// As rf_launch_updates takes them.
static rf_array find_out(const job *j) {
    const rf_optimizer_state *o = j->o;
    double most = o->clipping.norm;
    bool scales = o->scaling[RF_SCALE] != NULL;
    if (most == 0 && !scales) return (rf_array){0};
    rf_array squares = rf_squared_length(o, j->changes.count, j->changes.at);
    rf_array scale = j->scale.id ? j->scale : RF_VALUE(1.0);
    rf_array allowed = RF_MAP(most / (sqrt(squares) / scale + 1e-6), most, squares, scale);
    rf_array factor =
        RF_MAP((most == 0 || allowed > 1 ? 1 : allowed) / scale, most, allowed, scale);
    rf_array skips = RF_MAP(scales && !isfinite(squares), scales, squares);
    rf_array skipped = scales ? rf_cast(rf_array_of(o->scaling[RF_STEPS_SKIPPED]), RF_F32) : skips;
    rf_array i = rf_array_counting(j->changes.at->parameter->device, 3);
    rf_array findings = RF_MAP(i == 0   ? factor
                               : i == 1 ? skips
                                        : skipped,
                               i, factor, skips, skipped);
    rf_must(rf_eval(findings));
    return findings;
}

static void commit(void *context) {
    job *j = context;
    rf_must(rf_launch_updates(j->o, j->findings, j->changes.count, j->changes.at));
    for (const rf_change *c = j->changes.at; c < j->changes.at + j->changes.count; c++)
        rf_must(rf_table_set(j->parameters, c->name, c->next));
    j->o->steps++;
    if (j->o->scaling[RF_SCALE]) adjust_scale(j->o, rf_not_equal(rf_slice(j->findings, "1"), 0));
}

// A gradient that nothing else can see gives its memory to the parameter's next value.
static rf_array room_for_next(rf_change *c) {
    const rf_node *parameter = c->parameter;
    rf_node *gradient;
    rf_must(rf_node_of(c->gradient, &gradient));
    if (gradient->refs == 1 && gradient->kind == RF_NODE_STORED) {
        rf_node_untrace(gradient); // Its recipe may share the buffer.
        c->memory = gradient->as.stored.span;
        c->overwrites = gradient->type == parameter->type && !c->memory.buffer->mapped &&
                        rf_buffer_is_private(c->memory.buffer) &&
                        c->memory.buffer->bytes == rf_node_bytes(parameter);
    }
    return c->overwrites
               ? rf_reinterpreted(c->gradient, parameter->type, parameter->shape)
               : rf_fresh(parameter->device, parameter->type, parameter->shape, &c->memory);
}

// All that is large is allocated first, so that a step that finds the device full changes nothing.
// Moments change in place, so one that fails later leaves the optimiser failed.
static void apply(job *j) {
    for (rf_change *c = j->changes.at; c < j->changes.at + j->changes.count; c++) {
        find_memo(j, c);
        c->next = room_for_next(c);
        rf_must(rf_status_of(c->next));
        if (rf_node_is_pending(c->memo->rows)) rf_must(rf_eval(rf_array_of(c->memo->rows)));
    }
    j->findings = find_out(j);
    rf_status status = rf_attempt(commit, j);
    rf_handle_peek(j->optimizer.id)->status = status;
    rf_must(status);
}

// ---- The public calls

static rf_status run(void (*work)(void *), job *j) {
    RF_TEMPORARIES;
    RF_TRY(rf_optimizer_of(j->optimizer, &j->o));
    RF_TRY(rf_check_table(j->parameters));
    rf_status status = rf_attempt(work, j);
    rf_arena_free(&j->arena);
    return status;
}

static void step_job(void *context) {
    differentiate(context);
    apply(context);
}

rf_status rf_step(rf_optimizer optimizer, rf_table parameters, rf_array loss) {
    RF_ENTER();
    return run(step_job, &(job){.optimizer = optimizer, .parameters = parameters, .loss = loss});
}

static void gradients_job(void *context) {
    job *j = context;
    differentiate(j);
    j->gradients = rf_table_new();
    for (const rf_change *c = j->changes.at; c < j->changes.at + j->changes.count; c++) {
        rf_array gradient = rf_cast(rf_detach(c->gradient), rf_memo_type(c->parameter));
        rf_must(rf_table_set(j->gradients, c->name,
                             j->scale.id ? rf_div(gradient, j->scale) : gradient));
    }
    rf_handle_keep(j->gradients.id);
}

rf_table rf_gradients(rf_optimizer optimizer, rf_table parameters, rf_array loss) {
    RF_ENTER();
    job j = {.optimizer = optimizer, .parameters = parameters, .loss = loss};
    rf_status status = run(gradients_job, &j);
    return status == RF_OK ? j.gradients : (rf_table){rf_handle_failed(status)};
}

static void update_job(void *context) {
    list_given(context);
    start_scaling_if_needed(context);
    apply(context);
}

rf_status rf_update(rf_optimizer optimizer, rf_table parameters, rf_table gradients) {
    RF_ENTER();
    return run(update_job,
               &(job){.optimizer = optimizer, .parameters = parameters, .gradients = gradients});
}
