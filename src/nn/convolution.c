// rf_conv: its shapes and types, its derivatives, and its layer.
#include "nn/convolution.h"

#include <inttypes.h>
#include <math.h>

#include "linalg/product.h"
#include "nn/layer.h"

typedef rf_convolution_form form;

// A call's inputs are the two parts that follow the wanted one, in a ring.
static rf_convolution_part part_of_input(const form *c, int input) {
    return (c->wanted + 1 + (unsigned)input) % RF_CONVOLUTION_PARTS;
}

// ---- Running

// A zeroed handle if the library declines.
static rf_array by_library(rf_device *device, const form *c, const rf_array *parts) {
    const rf_dnn *dnn = device->backend->dnn;
    if (!dnn || !rf_vendor_load(dnn->library)) return (rf_array){0};
    rf_span spans[RF_CONVOLUTION_PARTS];
    rf_array result = rf_fresh(device, c->type, rf_shape_of_part(c, c->wanted), &spans[c->wanted]);
    for (int k = 0; k < 2; k++) {
        rf_convolution_part part = part_of_input(c, k);
        RF_TRY_ARRAY(rf_stored_aligned(parts[part], RF_DNN_ALIGNMENT, &spans[part]));
    }
    bool started = false;
    RF_TRY_ARRAY(dnn->convolve(device, c, spans, &started));
    if (started) return result;
    rf_free(result);
    return (rf_array){0};
}

static rf_status run(const rf_node *call, rf_node **outputs) {
    RF_TEMPORARIES;
    const form *c = rf_details(call);
    rf_array parts[RF_CONVOLUTION_PARTS] = {0};
    for (int k = 0; k < 2; k++) parts[part_of_input(c, k)] = rf_array_of(call->inputs[k]);
    bool is_tiled = rf_tiles_serve(call->device, c);
    bool in_strips = rf_strips_beat_libraries(call->device, c); // Which read halves as they are.
    bool is_own = in_strips || (is_tiled && rf_tiles_beat_libraries(c));
    rf_array result = is_own ? (rf_array){0} : by_library(call->device, c, parts);
    if (result.id) return rf_deliver(1, &result, outputs);
    rf_dtype type = in_strips ? c->type : rf_working_type(c->type);
    for (int k = 0; k < 2; k++) parts[part_of_input(c, k)] = rf_converted(rf_input(call, k), type);
    result = (is_tiled ? rf_tiled_convolution : rf_portable_convolution)(call->device, c, parts);
    result = rf_converted(result, c->type);
    return rf_deliver(1, &result, outputs);
}

// ---- Derivatives. Each is one part again, computed from the other two.

static rf_array part_from(form c, rf_convolution_part wanted, const rf_array *parts);

static void parts_at(const rf_site *site, rf_array *parts) {
    for (int k = 0; k < 2; k++)
        parts[part_of_input(rf_details(site->node), k)] = rf_array_of(site->inputs[k]);
}

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    const form *c = rf_details(site->node);
    for (int k = 0; k < 2; k++) {
        if (!tangents[k].id) continue;
        rf_array parts[RF_CONVOLUTION_PARTS];
        parts_at(site, parts);
        parts[part_of_input(c, k)] = tangents[k];
        rf_array term = part_from(*c, c->wanted, parts);
        *output = output->id ? rf_add(*output, term) : term;
    }
    return rf_status_of(*output);
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    const form *c = rf_details(site->node);
    rf_array parts[RF_CONVOLUTION_PARTS];
    parts_at(site, parts);
    parts[c->wanted] = *cotangent;
    for (int k = 0; k < 2; k++)
        if (site->active[k])
            RF_TRY(rf_accumulate(sums[k], part_from(*c, part_of_input(c, k), parts)));
    return RF_OK;
}

static const rf_derivative_rule rule = {push, pull, false};
static const rf_primitive primitive = {.name = "rf_conv", .run = run, .derivative = &rule};

static rf_array part_from(form c, rf_convolution_part wanted, const rf_array *parts) {
    c.wanted = wanted;
    rf_array inputs[] = {parts[part_of_input(&c, 0)], parts[part_of_input(&c, 1)]}, result;
    rf_output_type type = {c.type, rf_shape_of_part(&c, wanted)};
    (void)rf_apply(&(rf_application){&primitive, &c, sizeof c, 2, 1, inputs, &type}, &result);
    return result;
}

// ---- Shapes and types

static rf_status groups_of(const rf_conv_options *options, int64_t channels, int64_t filters,
                           int64_t *groups) {
    *groups = options->groups ? options->groups : 1;
    if (*groups > 0 && channels % *groups == 0 && filters % *groups == 0) return RF_OK;
    return rf_fail(RF_ERR_ARGUMENT,
                   "%" PRId64 " channels and %" PRId64 " filters do not divide into %" PRId64
                   " groups",
                   channels, filters, *groups);
}

static rf_status describe(const rf_node *x, const rf_node *weight, const rf_conv_options *options,
                          form *c, rf_shape *result) {
    const rf_shape *w = &weight->shape;
    if (w->rank != 3 && w->rank != 4)
        return rf_fail(RF_ERR_SHAPE,
                       "the weight has shape %s, but should be (filters, channels, length) or "
                       "(filters, channels, height, width)",
                       rf_shape_text(w).text);
    rf_sliding s;
    RF_TRY(rf_sliding_of(&(rf_shape){w->rank - 2, {w->dim[2], w->dim[3]}}, options, &s));
    RF_TRY(rf_slide_over(&s, &x->shape, result));
    int64_t *channels = &result->dim[result->rank - s.rank - 1];
    *c = (form){.batch = rf_count_before(&x->shape, s.rank + 1),
                .channels = *channels,
                .filters = w->dim[0],
                .down = s.down,
                .across = s.across,
                .type = rf_promote(x->type, weight->type)};
    c->tf32 = c->type == RF_F32 && rf_tf32_is_allowed();
    *channels = c->filters;
    RF_TRY(groups_of(options, c->channels, c->filters, &c->groups));
    if (c->channels / c->groups != w->dim[1])
        return rf_fail(RF_ERR_SHAPE,
                       "x of shape %s has %" PRId64 " channels for each group, but the weight of "
                       "shape %s takes %" PRId64,
                       rf_shape_text(&x->shape).text, c->channels / c->groups,
                       rf_shape_text(w).text, w->dim[1]);
    if (rf_is_float(c->type)) return rf_check_shape(c->type, result);
    return rf_fail(RF_ERR_TYPE, "x and the weight are %s; convert them to a real floating type",
                   rf_dtype_name(c->type));
}

static rf_array with_bias(rf_array y, rf_array bias, int64_t filters, int window_rank) {
    rf_node *b;
    RF_TRY_ARRAY(rf_node_of(bias, &b));
    if (b->shape.rank == 1 && b->size == filters)
        return rf_add(y, rf_reshape(bias, (rf_shape){window_rank + 1, {filters, 1, 1}}));
    return rf_array_failed(rf_fail(RF_ERR_SHAPE,
                                   "the bias has shape %s, but there are %" PRId64 " filters",
                                   rf_shape_text(&b->shape).text, filters));
}

static rf_array as_part(const form *c, rf_convolution_part part, rf_array x) {
    return rf_reshape(rf_converted(x, c->type), rf_shape_of_part(c, part));
}

rf_array rf_conv(rf_array x, rf_array weight, rf_array bias, rf_conv_options options) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_node *images, *weights;
    RF_TRY_ARRAY(rf_node_of(x, &images));
    RF_TRY_ARRAY(rf_node_of(weight, &weights));
    form c = {0};
    rf_shape shape;
    RF_TRY_ARRAY(describe(images, weights, &options, &c, &shape));
    rf_array parts[RF_CONVOLUTION_PARTS] = {as_part(&c, RF_IMAGES, x),
                                            as_part(&c, RF_WEIGHTS, weight)};
    rf_array y = images->size && weights->size ? rf_reshape(part_from(c, RF_FEATURES, parts), shape)
                                               : rf_array_filled(images->device, c.type, shape, 0);
    return rf_array_result(bias.id ? with_bias(y, bias, c.filters, weights->shape.rank - 2) : y);
}

// ---- The layer

static rf_array forward(const rf_pass *pass) {
    const rf_conv_options *options = pass->details;
    const rf_shape *weight = &pass->declared[0].shape;
    RF_TRY_ARRAY(
        rf_pass_expects(pass, 1 - weight->rank, weight->dim[1] * options->groups, "channels"));
    rf_array bias = pass->parameter_count > 1 ? pass->parameters[1] : (rf_array){0};
    return rf_conv(pass->x, pass->parameters[0], bias, *options);
}

rf_layer rf_conv_layer(int64_t channels, int64_t filters, rf_shape window,
                       rf_array (*activation)(rf_array), rf_conv_options options) {
    RF_ENTER();
    static const rf_layer_kind kind = {"rf_conv_layer", forward, RF_TAKES_FLOATS_AND_CONVERTS,
                                       false};
    rf_sliding s;
    RF_TRY_LAYER(rf_check_extent(channels, "channels"));
    RF_TRY_LAYER(rf_check_extent(filters, "filters"));
    RF_TRY_LAYER(rf_sliding_of(&window, &options, &s));
    RF_TRY_LAYER(groups_of(&options, channels, filters, &options.groups));
    rf_shape weight = {2 + window.rank,
                       {filters, channels / options.groups, window.dim[0], window.dim[1]}};
    double bound = 1 / sqrt((double)weight.dim[1] * (double)(s.down.taps * s.across.taps));
    rf_parameter parameters[] = {{"weight", weight, RF_START_UNIFORM, bound, NULL},
                                 {"bias", RF_SHAPE(filters), RF_START_UNIFORM, bound, NULL}};
    return rf_layer_make(&(rf_layer_design){&kind, &options, sizeof options, RF_LEN(parameters),
                                            parameters, activation, .can_lose_bias = true});
}
