// rf_cumsum and its kin, and their derivatives.
#include <inttypes.h>

#include "graph/record.h"
#include "parallel/totals.h"

typedef struct {
    rf_op op;
    int axis; // Negative, so that it holds for a batch of derivatives too.
} scanning;

static rf_array scan(rf_array x, rf_op op, int axis);

static rf_status run(const rf_node *call, rf_node **outputs) {
    RF_TEMPORARIES;
    const scanning *s = rf_details(call);
    rf_array x = rf_input(call, 0);
    rf_lines lines;
    RF_TRY(rf_lines_along(x, s->axis, &lines));
    rf_dtype type = lines.node->type;
    rf_totalling how = rf_totalling_of(s->op, rf_part_type(type));
    if (rf_is_complex(type)) {
        lines.inner *= 2;
        x = rf_reinterpreted(x, how.result, RF_SHAPE(lines.node->size, 2));
    }
    rf_array y = rf_scan_now(&how, x, &lines);
    if (rf_is_complex(type)) y = rf_reinterpreted(y, type, lines.node->shape);
    return rf_deliver(1, &y, outputs);
}

// ---- Sums

static rf_array reversed(rf_array x, int axis) {
    rf_shape shape = rf_shape_of(x);
    rf_window window = rf_window_whole(&shape);
    axis += shape.rank;
    if (axis < 0 || !shape.dim[axis]) return x;
    window.axis[axis].start = shape.dim[axis] - 1;
    window.axis[axis].step = -1;
    return rf_array_view(x, &window);
}

static rf_status push_sum(const rf_site *site, const rf_array *tangents, rf_array *output) {
    const scanning *s = rf_details(site->node);
    *output = scan(tangents[0], RF_OP_ADD, s->axis);
    return RF_OK;
}

static rf_status pull_sum(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    int axis = ((const scanning *)rf_details(site->node))->axis;
    return rf_accumulate(sums[0],
                         reversed(scan(reversed(*cotangent, axis), RF_OP_ADD, axis), axis));
}

// ---- Extremes. Those that are traced are along the rows of a matrix.

// For the matrix as one vector. A result shares its derivative equally among the elements that are
// the extreme, from the start of its run of equal results up to itself.
typedef struct {
    rf_array won, count;
    rf_ranges so_far;
    int64_t size;
} ties;

static ties ties_at(const rf_site *site) {
    const rf_node *node = site->inputs[0];
    rf_array x = rf_input(site->node, 0);
    rf_array y = scan(x, ((const scanning *)rf_details(site->node))->op, -1);
    ties t = {.won = rf_reshape(rf_logical_or(rf_equal(x, y), rf_isnan(x)), RF_SHAPE(node->size)),
              .so_far = {rf_runs(y).begins, rf_add(rf_array_counting(node->device, node->size), 1)},
              .size = node->size};
    t.count = rf_cast(rf_sum_ranges(t.won, t.so_far), node->type);
    return t;
}

static rf_status push_extreme(const rf_site *site, const rf_array *tangents, rf_array *output) {
    ties t = ties_at(site);
    rf_array flat = rf_reshape(tangents[0], rf_batched(site, &RF_SHAPE(t.size)));
    *output = rf_reshape(rf_div(rf_sum_ranges(rf_where(t.won, flat, 0), t.so_far), t.count),
                         rf_shape_of(tangents[0]));
    return RF_OK;
}

static rf_status pull_extreme(const rf_site *site, const rf_array *cotangent,
                              rf_array *const *sums) {
    ties t = ties_at(site);
    rf_array shares = rf_div(rf_reshape(*cotangent, rf_batched(site, &RF_SHAPE(t.size))), t.count);
    rf_array flat = rf_where(t.won, rf_spread_ranges(shares, t.so_far, t.size), 0);
    return rf_accumulate(sums[0], rf_reshape(flat, rf_shape_of(*cotangent)));
}

// ---- Products

// Of the rows of a matrix, by pairs, level by level. Its derivatives, of any order, then need no
// division by an element.
static rf_array multiplied_out(rf_array x) {
    int64_t rows = rf_dim(x, 0), length = rf_dim(x, 1), half = length / 2;
    if (length < 2) return x;
    rf_array evens = rf_slice(x, ":, ::2");
    rf_array odds =
        multiplied_out(rf_mul(rf_slice(evens, ":, :%" PRId64, half), rf_slice(x, ":, 1::2")));
    rf_array later =
        rf_mul(rf_slice(odds, ":, :%" PRId64, length - half - 1), rf_slice(evens, ":, 1:"));
    evens = rf_concat(2, (rf_array[]){rf_slice(x, ":, :1"), later}, 1);
    rf_array pairs = rf_stack(2, (rf_array[]){rf_slice(evens, ":, :%" PRId64, half), odds}, 2);
    pairs = rf_reshape(pairs, RF_SHAPE(rows, 2 * half));
    return length % 2 ? rf_concat(2, (rf_array[]){pairs, rf_slice(evens, ":, -1:")}, 1) : pairs;
}

// After a zero only signs and what is not finite matter. Left as they are, the later elements could
// overflow in a piece of their own, and turn the zero into NaN.
static rf_array tamed_after_zeros(rf_array x, int axis) {
    rf_array is_idle = rf_logical_and(scan(rf_equal(x, 0), RF_OP_MAX, axis), rf_isfinite(x));
    return rf_where(is_idle, rf_mul(x, 0), x);
}

// ---- The calls

static rf_array scan(rf_array x, rf_op op, int axis) {
    static const rf_derivative_rule sum_rule = {push_sum, pull_sum, true},
                                    extreme_rule = {push_extreme, pull_extreme, true};
    static const rf_primitive scans[] = {
        [RF_OP_ADD] = {.name = "rf_cumsum", .run = run, .derivative = &sum_rule},
        [RF_OP_MUL] = {.name = "rf_cumprod", .run = run},
        [RF_OP_MIN] = {.name = "rf_cummin", .run = run, .derivative = &extreme_rule},
        [RF_OP_MAX] = {.name = "rf_cummax", .run = run, .derivative = &extreme_rule}};
    RF_TRY_ARRAY(rf_status_of(x));
    rf_output_type type = {rf_totalling_of(op, rf_dtype_of(x)).result, rf_shape_of(x)};
    rf_array y;
    (void)rf_apply(
        &(rf_application){&scans[op], &(scanning){op, axis}, sizeof(scanning), 1, 1, &x, &type},
        &y);
    return y;
}

static rf_array running(rf_array x, rf_axes axis, rf_op op) {
    RF_TEMPORARIES;
    rf_lines lines;
    RF_TRY_ARRAY(rf_lines_along_one(x, axis, &lines));
    const rf_node *node = lines.node;
    if (op == RF_OP_MIN || op == RF_OP_MAX) RF_TRY_ARRAY(rf_check_ordered(node->type));
    int from_end = lines.axis - node->shape.rank;
    if (op == RF_OP_MUL && !rf_node_is_traced(node) &&
        (rf_is_float(node->type) || rf_is_complex(node->type)))
        x = tamed_after_zeros(x, from_end);
    if (op == RF_OP_ADD || !(rf_node_is_traced(node) || rf_is_complex(node->type)))
        return rf_array_result(scan(x, op, from_end));
    rf_totalling how = rf_totalling_of(op, node->type);
    rf_array rows = rf_cast(rf_as_rows(x, &lines), how.total);
    rows = op == RF_OP_MUL ? multiplied_out(rows) : scan(rows, op, -1);
    return rf_array_result(rf_from_rows(rf_cast(rows, how.result), &lines));
}

rf_array rf_cumsum(rf_array x, rf_axes axis) {
    RF_ENTER();
    return running(x, axis, RF_OP_ADD);
}

rf_array rf_cumprod(rf_array x, rf_axes axis) {
    RF_ENTER();
    return running(x, axis, RF_OP_MUL);
}

rf_array rf_cummin(rf_array x, rf_axes axis) {
    RF_ENTER();
    return running(x, axis, RF_OP_MIN);
}

rf_array rf_cummax(rf_array x, rf_axes axis) {
    RF_ENTER();
    return running(x, axis, RF_OP_MAX);
}
