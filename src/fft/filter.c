#include "fft/filter.h"

#include "fft/method.h"

bool rf_filter_fits(rf_device *device, rf_dtype type, int64_t n) {
    return rf_filter_whole.suits(&(rf_filtering){device, type, 1, n, 1});
}

static rf_filtering filtering_of(const rf_node *signals, const rf_node *gains) {
    int64_t n = signals->shape.dim[signals->shape.rank - 1];
    return (rf_filtering){signals->device, signals->type, signals->size / n, n,
                          gains->size / gains->shape.dim[gains->shape.rank - 1]};
}

// The first that suits, or NULL.
static const rf_filter_method *method_for(rf_filtering f) {
    static const rf_filter_method *const methods[] = {&rf_filter_circulant, &rf_filter_whole,
                                                      &rf_filter_split, &rf_filter_padded,
                                                      &rf_filter_by_library};
    for (int i = 0; i < RF_LEN(methods); i++)
        if (methods[i]->suits(&f)) return methods[i];
    return NULL;
}

// ---- The primitive: signals, and gains whose rows repeat along them

static rf_status run_filter(const rf_node *call, rf_node **outputs) {
    RF_TEMPORARIES;
    rf_filtering f = filtering_of(call->inputs[0], call->inputs[1]);
    rf_array x = rf_reshape(rf_input(call, 0), RF_SHAPE(f.rows, f.n));
    rf_array gains = rf_reshape(rf_input(call, 1), RF_SHAPE(f.gain_rows, -1));
    RF_TRY(rf_status_of(x));
    RF_TRY(rf_status_of(gains));
    rf_array y = rf_reshape(method_for(f)->run(&f, x, gains), call->inputs[0]->shape);
    return rf_deliver(1, &y, outputs);
}

// ---- Derivatives. It is linear in each input, and these steps become filters again.

static rf_array filtered(rf_array x, rf_array gains) {
    return rf_rows_of_spectra(rf_mul(rf_spectra_of_rows(x), gains), rf_dtype_of(x), rf_dim(x, -1));
}

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    rf_node *signals = site->inputs[0], *gains = site->inputs[1];
    if (tangents[0].id) *output = filtered(tangents[0], rf_array_of(gains));
    if (!tangents[1].id) return rf_status_of(*output);
    rf_array term = filtered(rf_array_of(signals),
                             rf_align_tangent(site, tangents[1], gains, signals->shape.rank));
    *output = tangents[0].id ? rf_add(*output, term) : term;
    return rf_status_of(*output);
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    rf_node *signals = site->inputs[0], *gains = site->inputs[1];
    if (site->active[0])
        RF_TRY(rf_accumulate(sums[0], filtered(*cotangent, rf_conj(rf_array_of(gains)))));
    if (!site->active[1]) return RF_OK;
    int64_t n = signals->shape.dim[signals->shape.rank - 1];
    rf_array products =
        rf_mul(rf_spectra_of_rows(*cotangent), rf_conj(rf_spectra_of_rows(rf_array_of(signals))));
    RF_TRY(rf_status_of(products));
    rf_array term = rf_div(rf_unbroadcast(site, products, gains), n);
    RF_TRY(rf_status_of(term));
    rf_transform last = {.axes = 1U << (rf_shape_of(term).rank - 1), .n = n};
    return rf_accumulate(sums[1],
                         rf_is_complex(signals->type) ? term : rf_weigh_pairs(term, last, 2));
}

static const rf_derivative_rule rule = {push, pull, true};
static const rf_primitive filter = {.name = "FFT filter", .run = run_filter, .derivative = &rule};

// ---- Finding one

static bool is_open(const rf_node *node, rf_node_kind kind) {
    return node->kind == kind && !node->opaque;
}

static bool is_product(const rf_node *node) {
    if (!is_open(node, RF_NODE_MAP) || node->input_count != 2) return false;
    RF_TEMPORARIES;
    rf_array one = rf_array_filled(node->device, node->type, (rf_shape){0}, 1);
    rf_node *product;
    return rf_node_of(rf_mul(one, one), &product) == RF_OK && product->as.map == node->as.map;
}

// What the node is a pending transform of, if `inverse` undoes that. Otherwise NULL.
static rf_node *signals_behind(const rf_node *node, rf_transform inverse) {
    if (!is_open(node, RF_NODE_OUTPUT)) return NULL;
    const rf_node *call = node->inputs[0];
    if (call->as.call->primitive != &rf_transform_primitive) return NULL;
    const rf_transform *forward = rf_details(call);
    rf_fft_kind kind = inverse.kind == RF_FFT_TO_REAL ? RF_FFT_FROM_REAL : RF_FFT_FORWARD;
    return forward->kind == kind && forward->axes == inverse.axes && forward->n == inverse.n
               ? call->inputs[0]
               : NULL;
}

// Whether the gains have the spectrum's last axes, and no others but of extent 1.
static bool repeat_along(const rf_node *gains, const rf_shape *spectrum) {
    int64_t size = 1;
    for (int a = 1; a <= gains->shape.rank && (a == 1 || size < gains->size); a++) {
        if (gains->shape.dim[gains->shape.rank - a] != spectrum->dim[spectrum->rank - a])
            return false;
        size *= spectrum->dim[spectrum->rank - a];
    }
    return gains->shape.rank > 0;
}

rf_array rf_filter_behind(rf_array spectrum, rf_transform inverse) {
    rf_node *product;
    RF_TRY_ARRAY(rf_node_of(spectrum, &product));
    bool is_of_rows = inverse.axes == 1U << (product->shape.rank - 1);
    if (!is_of_rows || !is_product(product)) return (rf_array){0};
    for (int side = 0; side < 2; side++) {
        rf_node *signals = signals_behind(product->inputs[side], inverse);
        rf_node *gains = product->inputs[!side];
        if (!signals || !rf_shape_equal(&product->inputs[side]->shape, &product->shape) ||
            !repeat_along(gains, &product->shape) || !method_for(filtering_of(signals, gains)))
            continue;
        rf_array inputs[] = {rf_array_of(signals), rf_array_of(gains)}, y;
        rf_output_type type = {signals->type, signals->shape};
        (void)rf_apply(&(rf_application){.primitive = &filter,
                                         .input_count = 2,
                                         .output_count = 1,
                                         .inputs = inputs,
                                         .output_types = &type},
                       &y);
        return y;
    }
    return (rf_array){0};
}
