#include "sparse/product.h"

#include <inttypes.h>

#include "array/shipped.h"
#include "device/direction.h"
#include "device/sparse.h"
#include "sparse/matrix.h"

extern const char rf_source_sparse_product[];

enum {
    BLOCK = 256,
    TASK = 1 << 14, // Entries that are worth handing to another core.
    COLUMNS_EACH = 4,
    WORTH_A_LIBRARY = 1 << 18, // Entries.
    MOST_ALONG_A_ROW = 32      // Threads of a block.
};

static void *kernels_for(const rf_pattern *p) {
    return rf_shipped_for(rf_source_sparse_product, "#define INDEX int%d_t\n%s",
                          p->rows.bounds->type == RF_I32 ? 32 : 64,
                          p->diagonals ? "#define DIAGONALS\n" : "");
}

// Without any, the kernels are given an array of that type which they do not read.
static rf_array diagonals_of(const rf_pattern *p) {
    return rf_array_of(p->diagonals ? p->diagonals : p->columns);
}

#define LAUNCH(pattern, name, grid, ...) \
    rf_launch_(kernels_for(pattern), name, grid, RF_ARGS_(__VA_ARGS__))

static bool has_warps(const rf_pattern *p) { return p->device->target.warp > 1; }

static rf_shape product_shape(int64_t rows, rf_array x) {
    rf_shape shape = rf_shape_of(x);
    shape.dim[0] = rows;
    return shape;
}

static int64_t width_of(rf_array x) { return rf_size(x) / rf_dim(x, 0); }

// ---- Running

// Whether a product with a vector should start from the last row, which the cache still holds.
static rf_status choose_direction(rf_matrix a, rf_array x, bool *backward) {
    rf_span read[2];
    RF_TRY(rf_stored(a.values, &read[0]));
    RF_TRY(rf_stored(x, &read[1]));
    *backward = rf_device_turns_back(a.pattern->device, RF_LEN(read), read);
    return RF_OK;
}

static rf_status note_direction(const rf_pattern *p, rf_array y, bool backward) {
    if (!backward) return RF_OK;
    RF_TRY(rf_eval(y));
    rf_device_went_back(p->device);
    return RF_OK;
}

// Whether a thread may take several columns of x.
static bool leaves_threads_enough(int64_t runs, int64_t width) {
    return width >= 64 || (width >= 16 && runs * width >= 1 << 20);
}

static rf_grid grid_over_columns(const rf_pattern *p, int64_t threads, int64_t runs) {
    int along = 1;
    while (along < threads && along < MOST_ALONG_A_ROW) along *= 2;
    return (rf_grid){{threads, runs}, {along, has_warps(p) ? BLOCK / along : 1}};
}

// A row of the result for each run.
static rf_array sum_runs(rf_matrix a, const rf_runs *r, rf_array x) {
    const rf_pattern *p = a.pattern;
    rf_array y = rf_fresh(p->device, rf_dtype_of(x), product_shape(r->count, x), NULL);
    rf_array bounds = rf_array_of(r->bounds), columns = rf_array_of(p->columns);
    int64_t width = width_of(x);
    if (width > 1) {
        bool is_wide = has_warps(p) && leaves_threads_enough(r->count, width);
        rf_grid grid =
            grid_over_columns(p, is_wide ? (width - 1) / COLUMNS_EACH + 1 : width, r->count);
        RF_TRY_ARRAY(LAUNCH(p, is_wide ? "multiply_wide" : "multiply_narrow", &grid, r->count,
                            bounds, r->gap, r->longest, width, columns, diagonals_of(p), a.values,
                            x, y));
    } else if (has_warps(p)) {
        bool backward;
        RF_TRY_ARRAY(choose_direction(a, x, &backward));
        RF_TRY_ARRAY(LAUNCH(p, "multiply_vector", RF_GRID({r->count << r->shift}, {BLOCK}),
                            backward, r->count, bounds, r->gap, r->longest, r->shift, columns,
                            diagonals_of(p), a.values, x, y));
        RF_TRY_ARRAY(note_direction(p, y, backward));
    } else {
        int64_t each = TASK / (p->entry_count / r->count + 1) + 1;
        RF_TRY_ARRAY(LAUNCH(p, "multiply_alone", RF_GRID({(r->count - 1) / each + 1}, {1}),
                            r->count, bounds, r->gap, r->longest, each, columns, diagonals_of(p),
                            a.values, x, y));
    }
    return y;
}

// cuSPARSE shares out entries rather than rows, and so wins where the rows are very uneven. On
// even rows, or with a matrix for x, it is seldom faster and often far slower.
static bool suits_library(const rf_pattern *p, rf_array x) {
    const rf_sparse_library *library = p->device->backend->sparse;
    return p->is_skewed && p->entry_count >= WORTH_A_LIBRARY && width_of(x) == 1 &&
           !rf_is_integer(rf_dtype_of(x)) && library && rf_vendor_load(library->vendor);
}

static rf_status multiply_by_library(rf_matrix a, rf_array x, rf_node **outputs) {
    const rf_pattern *p = a.pattern;
    rf_sparse_product product = {.type = rf_dtype_of(x),
                                 .index = p->columns->type,
                                 .row_count = p->row_count,
                                 .column_count = p->column_count,
                                 .entry_count = p->entry_count,
                                 .starts = p->rows.bounds->as.stored.span,
                                 .columns = p->columns->as.stored.span};
    RF_TRY(rf_stored(a.values, &product.values));
    RF_TRY(rf_stored(x, &product.x));
    rf_array y = rf_fresh(p->device, product.type, product_shape(p->row_count, x), &product.y);
    RF_TRY(rf_status_of(y));
    RF_TRY(p->device->backend->sparse->multiply(p->device, &product));
    RF_TRY(rf_inherit_fault(y, a.values));
    RF_TRY(rf_inherit_fault(y, x));
    return rf_deliver(1, &y, outputs);
}

static rf_status multiply(const rf_node *call, rf_node **outputs) {
    RF_TEMPORARIES;
    rf_pattern *p = (rf_pattern *)call->as.call->attachment;
    rf_matrix a = {p, rf_input(call, 0)};
    rf_array x = rf_input(call, 1);
    if (suits_library(p, x)) return multiply_by_library(a, x, outputs);
    rf_array y = sum_runs(a, &p->rows, x);
    if (p->long_rows) {
        int64_t count = p->long_rows->size, width = width_of(x);
        int shift = p->joining_shift;
        RF_TRY(LAUNCH(p, "join_pieces", RF_GRID({count * width << shift}, {BLOCK}), count,
                      rf_array_of(p->long_rows), rf_array_of(p->first_pieces), shift, width,
                      sum_runs(a, &p->pieces, x), y));
    }
    return rf_deliver(1, &y, outputs);
}

bool rf_matrix_times_and_dot(rf_matrix a, rf_array x, rf_array *product, rf_array *dot) {
    const rf_pattern *p = a.pattern;
    const rf_runs *r = &p->rows;
    rf_dtype type = rf_dtype_of(x);
    if (!has_warps(p) || p->long_rows || !p->entry_count || rf_is_complex(type)) return false;
    int64_t threads = r->count << r->shift;
    rf_array parts = rf_fresh(p->device, type, RF_SHAPE((threads - 1) / BLOCK + 1), NULL);
    *product = rf_fresh(p->device, type, RF_SHAPE(r->count), NULL);
    bool backward = false;
    rf_status status = choose_direction(a, x, &backward);
    if (status == RF_OK)
        status = LAUNCH(p, "multiply_and_dot", RF_GRID({threads}, {BLOCK}), backward, r->count,
                        rf_array_of(r->bounds), r->longest, r->shift, rf_array_of(p->columns),
                        diagonals_of(p), a.values, x, *product, parts);
    if (status == RF_OK) status = note_direction(p, *product, backward);
    *dot = status == RF_OK ? rf_sum(parts, RF_ALL) : rf_array_failed(status);
    return true;
}

// ---- Derivatives

static rf_matrix matrix_at(const rf_site *site) {
    return (rf_matrix){(rf_pattern *)site->node->as.call->attachment, rf_array_of(site->inputs[0])};
}

static rf_array matrix_times(rf_matrix a, rf_array x);

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    rf_matrix a = matrix_at(site);
    rf_array sum = tangents[1].id ? matrix_times(a, tangents[1]) : (rf_array){0};
    if (tangents[0].id) {
        a.values = tangents[0];
        rf_array term = matrix_times(a, rf_array_of(site->inputs[1]));
        sum = sum.id ? rf_add(sum, term) : term;
    }
    return rf_status_of(*output = sum);
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    rf_matrix a = matrix_at(site);
    if (site->active[0]) {
        rf_array x = rf_take(rf_array_of(site->inputs[1]), rf_entry_columns(a.pattern), 0);
        rf_array terms = rf_mul(rf_take(*cotangent, rf_entry_rows(a.pattern), 0), rf_conj(x));
        RF_TRY(rf_accumulate(sums[0], site->inputs[1]->shape.rank == 2 ? rf_sum(terms, 1) : terms));
    }
    if (!site->active[1]) return RF_OK;
    RF_TRY(rf_matrix_adjoint(a, &a));
    return rf_accumulate(sums[1], matrix_times(a, *cotangent));
}

static const rf_derivative_rule product_rule = {push, pull, false};
static const rf_primitive product = {
    .name = "rf_sparse_matmul", .run = multiply, .derivative = &product_rule};

// ---- The call

static rf_status check_operand(const rf_pattern *p, const rf_node *x) {
    if (x->shape.rank < 1 || x->shape.rank > 2 || x->shape.dim[0] != p->column_count)
        return rf_fail(RF_ERR_SHAPE,
                       "the sparse matrix has %" PRId64 " columns, but x has shape %s; it must be "
                       "a vector of that length, or a matrix with that many rows",
                       p->column_count, rf_shape_text(&x->shape).text);
    if (x->device == p->device) return RF_OK;
    return rf_fail(RF_ERR_DEVICE, "the sparse matrix is on %s and x on %s; move x with rf_to",
                   p->device->name, x->device->name);
}

static rf_dtype summed_as(rf_dtype type) { return type < RF_F16 ? RF_I64 : rf_working_type(type); }

static rf_array matrix_times(rf_matrix a, rf_array x) {
    RF_TEMPORARIES;
    rf_pattern *p = a.pattern;
    rf_node *values, *node;
    RF_TRY_ARRAY(rf_node_of(a.values, &values));
    RF_TRY_ARRAY(rf_node_of(x, &node));
    RF_TRY_ARRAY(check_operand(p, node));
    rf_dtype type = rf_promote(values->type, node->type);
    rf_output_type sums = {summed_as(type), product_shape(p->row_count, x)};
    RF_TRY_ARRAY(rf_check_shape(type, &sums.shape));
    if (!p->entry_count || !node->size)
        return rf_array_result(rf_array_filled(p->device, type, sums.shape, 0));
    if (p->is_diagonal) { // This fuses.
        rf_shape along_rows = {node->shape.rank, {p->row_count, 1}};
        return rf_array_result(rf_mul(rf_reshape(a.values, along_rows), x));
    }

    rf_array y, inputs[] = {rf_cast(a.values, sums.type), rf_cast(x, sums.type)};
    RF_TRY_ARRAY(rf_apply(&(rf_application){&product, NULL, 0, 2, 1, inputs, &sums}, &y));
    RF_TRY_ARRAY(rf_node_of(y, &node));
    rf_call_attach(node, &p->counted);
    return rf_array_result(rf_cast(y, type));
}

rf_array rf_sparse_matmul(rf_sparse a, rf_array x) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_matrix m;
    RF_TRY_ARRAY(rf_matrix_of(a, &m));
    return rf_array_result(matrix_times(m, x));
}
