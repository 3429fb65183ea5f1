#include "fft/transform.h"

rf_output_type rf_transform_result(rf_array x, rf_transform transform) {
    rf_output_type result = {rf_complex_of(rf_dtype_of(x)), rf_shape_of(x)};
    if (transform.kind == RF_FFT_TO_REAL) result.type = rf_part_type(result.type);
    result.shape.dim[rf_highest_axis(transform.axes)] =
        transform.kind == RF_FFT_FROM_REAL ? transform.n / 2 + 1 : transform.n;
    return result;
}

// ---- Running

rf_array rf_transform_in_turn(rf_transformer *run, const rf_fft_library *library, rf_array x,
                              rf_transform transform) {
    rf_transform last = transform, others = transform;
    last.axes = 1U << rf_highest_axis(transform.axes);
    others.axes -= last.axes;
    others.n = rf_dim(x, rf_highest_axis(others.axes));
    if (transform.kind == RF_FFT_FROM_REAL) others.kind = RF_FFT_FORWARD;
    if (transform.kind == RF_FFT_TO_REAL) others.kind = RF_FFT_BACKWARD;
    bool ends_real = transform.kind == RF_FFT_TO_REAL;

    RF_TEMPORARIES;
    rf_array halfway = run(library, x, ends_real ? others : last);
    RF_TRY_ARRAY(rf_status_of(halfway));
    return rf_array_result(run(library, halfway, ends_real ? last : others));
}

static rf_array portably(const rf_fft_library *none, rf_array x, rf_transform transform) {
    return transform.axes & (transform.axes - 1)
               ? rf_transform_in_turn(portably, none, x, transform)
               : rf_transform_portably(x, transform);
}

static rf_status run_transform(const rf_node *call, rf_node **outputs) {
    RF_TEMPORARIES;
    const rf_fft_library *library = call->device->backend->fft;
    bool is_loaded =
        library && rf_vendor_load(library->vendor(rf_part_type(call->inputs[0]->type)));
    rf_array x = rf_input(call, 0);
    RF_TRY(rf_status_of(x));
    rf_array y = (is_loaded ? rf_transform_by_library
                            : portably)(library, x, *(const rf_transform *)rf_details(call));
    return rf_deliver(1, &y, outputs);
}

// ---- Derivatives. A transform is linear, so a cotangent goes through its conjugate transpose.

static rf_transform batched(const rf_site *site) {
    rf_transform transform = *(const rf_transform *)rf_details(site->node);
    transform.axes <<= site->batch != 0;
    return transform;
}

rf_array rf_weigh_pairs(rf_array half, rf_transform transform, double weight) {
    RF_TRY_ARRAY(rf_status_of(half));
    int axis = rf_highest_axis(transform.axes);
    rf_shape shape = {rf_shape_of(half).rank - axis, {rf_dim(half, axis), 1, 1, 1, 1, 1, 1, 1}};
    rf_array k = rf_reshape(rf_counting_like(half, shape.dim[0]), shape);
    int64_t n = transform.n;
    return RF_MAP(k == 0 || 2 * k == n ? half : half * weight, half, k, n, weight);
}

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    *output = rf_transformed(tangents[0], batched(site));
    return rf_status_of(*output);
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    static const rf_fft_kind adjoints[] = {[RF_FFT_FORWARD] = RF_FFT_BACKWARD,
                                           [RF_FFT_BACKWARD] = RF_FFT_FORWARD,
                                           [RF_FFT_FROM_REAL] = RF_FFT_TO_REAL,
                                           [RF_FFT_TO_REAL] = RF_FFT_FROM_REAL};
    rf_transform adjoint = batched(site);
    adjoint.kind = adjoints[adjoint.kind];
    rf_array term = *cotangent;
    if (adjoint.kind == RF_FFT_TO_REAL) term = rf_weigh_pairs(term, adjoint, 0.5);
    term = rf_transformed(term, adjoint);
    if (adjoint.kind == RF_FFT_FROM_REAL) term = rf_weigh_pairs(term, adjoint, 2);
    return rf_accumulate(sums[0], term);
}

static const rf_derivative_rule rule = {push, pull, true};
const rf_primitive rf_transform_primitive = {
    .name = "FFT", .run = run_transform, .derivative = &rule};

rf_array rf_transformed(rf_array x, rf_transform transform) {
    RF_TRY_ARRAY(rf_status_of(x));
    rf_output_type type = rf_transform_result(x, transform);
    rf_array y;
    (void)rf_apply(&(rf_application){.primitive = &rf_transform_primitive,
                                     .details = &transform,
                                     .details_size = sizeof transform,
                                     .input_count = 1,
                                     .output_count = 1,
                                     .inputs = &x,
                                     .output_types = &type},
                   &y);
    return y;
}

// ---- Along one axis

rf_array rf_axis_slice(rf_array x, int axis, int64_t start, int64_t step, int64_t count) {
    rf_shape shape = rf_shape_of(x);
    rf_window window = rf_window_whole(&shape);
    window.shape.dim[axis] = count;
    window.axis[axis].start = start;
    window.axis[axis].step = step;
    return rf_array_view(x, &window);
}

rf_array rf_axis_resize(rf_array x, int axis, int64_t count) {
    RF_TRY_ARRAY(rf_status_of(x));
    rf_shape missing = rf_shape_of(x);
    if (count <= missing.dim[axis]) return rf_axis_slice(x, axis, 0, 1, count);
    missing.dim[axis] = count - missing.dim[axis];
    rf_array zeros = rf_array_filled(rf_device_holding(x), rf_dtype_of(x), missing, 0);
    return rf_concat(2, (rf_array[]){x, zeros}, axis);
}

int64_t rf_smooth_length(int64_t least) {
    enum { LONGEST_BITS = 60 }; // No device holds more, and the products below must not overflow.
    if (least >> LONGEST_BITS) return least;
    int64_t best = 2 * least;
    for (int64_t fives = 1; fives < least + least / 2 + 1; fives *= 5) {
        for (int64_t odd = fives; odd < best; odd *= 3) {
            int64_t length = odd;
            while (length < least) length *= 2;
            if (length < best) best = length;
        }
    }
    return best;
}

rf_device *rf_device_holding(rf_array x) {
    rf_node *node;
    return rf_node_of(x, &node) == RF_OK ? node->device : NULL;
}
