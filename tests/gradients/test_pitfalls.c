// Derivatives that libraries of this kind have got wrong, and Rafter's conventions where there is
// no one right answer. Each case runs twice: fused, and with every step stored.
#include <complex.h>

#include "support/both_ways.h"

static rf_array total(rf_array x) { return step(rf_sum(step(x), RF_ALL)); }

// The gradient of y's sum, in reverse and then forward for each element.
#define assert_gradient(y, x, ...) check_gradient(total(y), x, DOUBLES(__VA_ARGS__))
static void check_gradient(rf_array y, rf_array x, int count, const double *expected) {
    assert_int_equal(rf_size(x), count);
    assert_each(rf_grad(y, x), expected[i]);
    for (int k = 0; k < count; k++) {
        rf_array unit = stored(rf_cast(rf_equal(rf_arange(RF_I32, count), k), rf_dtype_of(x)));
        assert_values(rf_jvp(y, x, unit), expected[k]);
    }
}

// clang-format off
RF_CODE(
    static double square_of_sum(double x, int n) {
        double s = 0;
        for (int i = 0; i < n; i++) s += x;
        return s * s;
    }

    static double power(double x, int n) {
        double product = 1;
        while (n-- > 0) product *= x;
        return product;
    }

    static double positive_squares(int n, const double x[n]) {
        double sum = 0;
        for (int i = 0; i < n; i++) {
            if (x[i] < 0) continue;
            sum += x[i] * x[i];
        }
        return sum;
    }

    static double positive_squares_in_parallel(int n, const double x[n]) {
        double sum = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            if (x[i] < 0) continue;
            sum += x[i] * x[i];
        }
        return sum;
    }

    static double gathered(int n, const int at[n], const double *x) {
        double sum = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) sum += x[at[i]];
        return sum;
    }
)
// clang-format on

// ---- Zero times infinity

TEST(a_zero_cancels_an_infinite_slope) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 0));
    assert_gradient(rf_maximum(step(rf_sqrt(x)), 1), x, 0);
    assert_gradient(RF_MAP(fmax(sqrt(x), 1), x), x, 0);
    assert_gradient(rf_where(step(rf_greater(x, 0)), step(rf_log(x)), 0), x, 0);
    assert_gradient(rf_sqrt(x), x, INFINITY);
    assert_gradient(rf_mul(step(rf_sqrt(x)), step(rf_sqrt(x))), x, 0);
}

TEST(the_length_of_a_zero_vector_has_no_slope) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 0, 0, 0));
    assert_gradient(rf_sqrt(total(rf_square(x))), x, 0, 0, 0);
    assert_gradient(rf_hypot(x, x), x, 0, 0, 0);
    assert_gradient(rf_std(x, 0, 0), x, 0, 0, 0);
}

TEST(a_power_of_zero_is_flat) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 0)), y = watched(VECTOR(RF_F64, 3));
    assert_gradient(rf_pow(x, y), x, 0);
    assert_gradient(rf_pow(x, y), y, 0);
    assert_gradient(rf_pow(x, 0), x, 0);
    assert_gradient(rf_pow(x, 1), x, 1);
}

TEST(a_mask_of_minus_infinity_takes_no_share) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 1, -INFINITY, 1));
    assert_gradient(rf_logsumexp(x, 0), x, 0.5, 0, 0.5);
    assert_gradient(rf_slice(step(rf_softmax(x, 0)), "0"), x, 0.25, 0, -0.25);
}

// ---- Ties and corners

TEST(ties_share_equally) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F32, 5, 1, 5, 1, 1, 1));
    assert_gradient(rf_max(x, 0), x, 0.5, 0, 0.5, 0, 0, 0);
    assert_gradient(rf_min(x, 0), x, 0, 0.25, 0, 0.25, 0.25, 0.25);
    assert_gradient(rf_maximum(x, 1), x, 1, 0.5, 1, 0.5, 0.5, 0.5);
    assert_gradient(rf_clip(x, 0, 5), x, 0.5, 1, 0.5, 1, 1, 1);
    assert_gradient(rf_abs(step(rf_sub(x, 1))), x, 1, 0, 1, 0, 0, 0);
}

TEST(ties_share_across_the_pieces_of_a_long_reduction) {
    RF_SCOPE;
    int64_t period = device_is_imitated() ? 2500 : 25000;
    rf_array x = watched(sawtooth(RF_F32, RF_SHAPE(4 * period), (int)period));
    assert_each(rf_grad(step(rf_max(x, 0)), x), i % period == period - 1 ? 0.25 : 0);
}

TEST(a_nan_that_wins_takes_the_derivative) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 2, NAN, 9));
    assert_gradient(rf_max(x, 0), x, 0, 1, 0);
}

TEST(a_product_is_not_divided_by_its_zeros) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 0, 3, 5)), y = watched(VECTOR(RF_F64, 0, 0, 5));
    assert_gradient(rf_prod(x, 0), x, 15, 0, 0);
    assert_values(rf_hessian(step(rf_prod(y, 0)), y), 0, 5, 0, 5, 0, 0, 0, 0, 0);
}

TEST(a_complex_gradient_points_uphill) {
    RF_SCOPE;
    rf_array z = watched(stored(rf_add(VECTOR(RF_F64, 3), 4 * I)));
    rf_array gradient = rf_grad(total(rf_real(step(rf_mul(z, rf_conj(z))))), z);
    assert_values(rf_real(gradient), 6);
    assert_values(rf_imag(gradient), 8);
    assert_values(rf_imag(rf_jvp(step(rf_square(z)), z, RF_VALUE(1))), 8);
    assert_values(rf_imag(rf_vjp(step(rf_square(z)), z, RF_VALUE(1))), -8);
}

TEST(an_integer_on_the_way_is_constant_but_bits_are_refused) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F16, 2.5));
    assert_gradient(rf_mul(x, step(rf_cast(x, RF_I8))), x, 2);
    assert_fails(rf_grad(total(rf_nextafter(x, 3)), x), RF_ERR_UNSUPPORTED, "bits");
}

// ---- Indices and loops

TEST(repeated_indices_add_up) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 7, 8, 9)), at = VECTOR(RF_I32, 2, 2, 0, 2);
    assert_gradient(rf_take(x, at, 0), x, 1, 0, 3);
    assert_gradient(RF_CALL_VALUE(gathered, 4, at, x), x, 1, 0, 3);
}

TEST(a_loop_may_have_a_length_from_data) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 5)), n = VECTOR(RF_I32, 3), s = VECTOR(RF_F64, 0);
    assert_gradient(RF_MAP(square_of_sum(x, n), x, n), x, 90);
    assert_gradient(RF_CALL_VALUE(square_of_sum, x, n), x, 90);
    for (int i = 0; i < rf_item(n); i++) s = step(rf_add(s, x));
    assert_gradient(rf_mul(s, s), x, 90);
}

TEST(a_skipped_trip_has_no_slope) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 2, -1, 3));
    assert_gradient(RF_CALL_VALUE(positive_squares, 3, x), x, 4, 0, 6);
    assert_gradient(RF_CALL_VALUE(positive_squares_in_parallel, 3, x), x, 4, 0, 6);
}

TEST(no_tape_overflows) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 1)), n = VECTOR(RF_I32, 5000), product = VECTOR(RF_F64, 1);
    assert_gradient(RF_MAP(power(x, n), x, n), x, 5000);
    assert_gradient(RF_CALL_VALUE(power, x, n), x, 5000);
    for (int i = 0; i < 5000; i++) {
        RF_SCOPE;
        rf_assign(product, step(rf_mul(product, x)));
    }
    assert_gradient(product, x, 5000);
}

// ---- Host code

enum { DEPTH = 5 };

// A node's children are weighted by its own element of x; whether it has any depends on the data.
static rf_array tree_value(rf_array x, int node) { // NOLINT(misc-no-recursion)
    RF_SCOPE;
    rf_array own = rf_slice(x, "%d", node);
    if (node >= 1 << (DEPTH - 1) || rf_item(own) == 0) return rf_keep(step(rf_add(own, 1)));
    rf_array left = tree_value(x, 2 * node), right = tree_value(x, 2 * node + 1);
    return rf_keep(step(rf_add(rf_mul(own, left), right)));
}

// The same on the host; adds `share` times its gradient to `gradient`.
static double host_tree(const double *x, int node, double share, // NOLINT(misc-no-recursion)
                        double *gradient) {
    if (node >= 1 << (DEPTH - 1) || x[node] == 0) {
        gradient[node] += share;
        return x[node] + 1;
    }
    double left = host_tree(x, 2 * node, share * x[node], gradient);
    gradient[node] += share * left;
    return x[node] * left + host_tree(x, 2 * node + 1, share, gradient);
}

TEST(recursion_over_a_tree_is_followed) {
    RF_SCOPE;
    double x[1 << DEPTH], expected[1 << DEPTH] = {0};
    for (int i = 0; i < 1 << DEPTH; i++) x[i] = i % 6;
    rf_array weights = watched(vector_of(RF_F64, 1 << DEPTH, x)), y = tree_value(weights, 1);
    assert_values(y, host_tree(x, 1, 1, expected));
    assert_each(rf_grad(y, weights), expected[i]);
}

TEST(the_gradients_may_replace_the_list_of_arrays) {
    RF_SCOPE;
    rf_array list[] = {watched(VECTOR(RF_F32, 2)), watched(VECTOR(RF_F32, 3))};
    assert_int_equal(rf_grads(rf_mul(list[0], list[1]), 2, list, list), RF_OK);
    assert_values(list[0], 3);
    assert_values(list[1], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zero_cancels_an_infinite_slope),
        cmocka_unit_test(the_length_of_a_zero_vector_has_no_slope),
        cmocka_unit_test(a_power_of_zero_is_flat),
        cmocka_unit_test(a_mask_of_minus_infinity_takes_no_share),
        cmocka_unit_test(ties_share_equally),
        cmocka_unit_test(ties_share_across_the_pieces_of_a_long_reduction),
        cmocka_unit_test(a_nan_that_wins_takes_the_derivative),
        cmocka_unit_test(a_product_is_not_divided_by_its_zeros),
        cmocka_unit_test(a_complex_gradient_points_uphill),
        cmocka_unit_test(an_integer_on_the_way_is_constant_but_bits_are_refused),
        cmocka_unit_test(repeated_indices_add_up),
        cmocka_unit_test(a_loop_may_have_a_length_from_data),
        cmocka_unit_test(a_skipped_trip_has_no_slope),
        cmocka_unit_test(no_tape_overflows),
        cmocka_unit_test(recursion_over_a_tree_is_followed),
        cmocka_unit_test(the_gradients_may_replace_the_list_of_arrays),
    };
    return run_both_ways(tests);
}
