// What a product costs, what it absorbs, and the calls around it.
#include <unistd.h>

#include "array/primitive.h"
#include "device/blas.h"
#include "support/arrays.h"
#include "support/child.h"

enum { M = 32, K = 40, N = 16 };

static rf_array waves(rf_dtype type, rf_shape shape, int period) {
    return stored(rf_sub(sawtooth(type, shape, period), period / 2));
}

static double wave(int64_t i, int period) { return (double)(i % period - period / 2); }

typedef struct {
    rf_array x, w, b;
} layer;

static layer layer_of(rf_dtype type) {
    return (layer){waves(type, RF_SHAPE(M, K), 7), waves(type, RF_SHAPE(K, N), 3),
                   waves(type, RF_SHAPE(N), 5)};
}

static double product_at(int64_t i) {
    double sum = 0;
    for (int p = 0; p < K; p++) sum += wave(i / N * K + p, 7) * wave((int64_t)p * N + i % N, 3);
    return sum;
}

static double biased_at(int64_t i) { return product_at(i) + wave(i % N, 5); }

static rf_node *node_of(rf_array x) {
    rf_node *node;
    assert_int_equal(rf_node_of(x, &node), RF_OK);
    return node;
}

static bool is_stored(rf_array x) { return node_of(x)->kind == RF_NODE_STORED; }

static const rf_blas *library_of(rf_array x) {
    const rf_blas *blas = node_of(x)->device->backend->blas;
    return blas && rf_vendor_load(blas->library) ? blas : NULL;
}

static int64_t launches_for(rf_array x) {
    rf_counters_reset();
    stored(x);
    return rf_counters_get().launches;
}

// ---- Costs

TEST(a_library_reads_views_where_they_lie) {
    RF_SCOPE;
    rf_array x = waves(RF_F64, RF_SHAPE(3, 20, 20), 7);
    if (!library_of(x)) skip();
    rf_array block = rf_slice(x, ":, 2:18, 3:19"), first = rf_slice(block, "0");
    assert_int_equal(launches_for(rf_matmul(rf_transpose(block), block)), 1);
    assert_int_equal(launches_for(rf_matmul(first, rf_transpose(block))), 1);
    assert_int_equal(launches_for(rf_matmul(x, rf_slice(x, "1, :, 4"))), 1);
    assert_int_equal(launches_for(RF_EINSUM("bji,bkj->bik", x, x)), 1);
}

TEST(a_tiny_product_fuses_with_its_neighbours) {
    RF_SCOPE;
    rf_array points = waves(RF_F32, RF_SHAPE(100, 3), 5), twice = rf_mul(rf_eye(RF_F32, 3), 2);
    rf_array moved = rf_add(rf_matmul(rf_neg(points), stored(twice)), 1);
    assert_int_equal(launches_for(moved), 1);
    assert_each(moved, 1 - 2 * wave(i, 5));
}

TEST(shared_weights_get_one_gradient_and_not_one_for_each_use) {
    RF_SCOPE;
    enum { USES = 64 };
    rf_array x = stored(rf_ones(RF_F32, RF_SHAPE(USES, 1, 16)));
    rf_array w = watched(stored(rf_ones(RF_F32, RF_SHAPE(16, 16))));
    rf_counters_reset();
    int64_t before = rf_counters_get().bytes_live;
    assert_each(rf_grad(rf_sum(rf_matmul(x, w), RF_ALL), w), USES);
    assert_true(rf_counters_get().bytes_peak - before < USES * rf_size(w) * (int64_t)sizeof(float));
}

TEST(every_algorithm_on_trial_gives_the_same_integers) {
    RF_SCOPE;
    if (library_of(rf_zeros(RF_I8, RF_SHAPE(1))) != &rf_cublas) skip();
    rf_array a = waves(RF_I8, RF_SHAPE(4096, 4096), 101), wide = rf_cast(a, RF_F64);
    rf_array expected = stored(rf_matmul(wide, rf_transpose(wide)));
    for (int call = 0; call < 20; call++) {
        RF_SCOPE;
        assert_values(rf_all(rf_equal(rf_matmul(a, rf_transpose(a)), expected), RF_ALL), 1);
    }
}

// ---- Bias and activation

TEST(bias_and_activation_join_the_product) {
    const rf_dtype types[] = {RF_F32, RF_BF16, RF_F16, RF_F64};
    for (int t = 0; t < (strcmp(rf_current_device(), "cpu") ? RF_LEN(types) : 1); t++) {
        RF_SCOPE;
        layer l = layer_of(types[t]);
        rf_array product = rf_matmul(l.x, l.w), sum = rf_add(l.b, product), y = rf_relu(sum);
        int64_t launches = launches_for(y);
        const rf_blas *blas = library_of(y);
        if (blas && blas->applies && blas->applies(types[t], RF_RELU))
            assert_int_equal(launches, 1);
        assert_false(is_stored(product) || is_stored(sum));
        assert_each(y, fmax(biased_at(i), 0));
        assert_each(sum, biased_at(i));
        assert_each(product, product_at(i));
    }
}

TEST(gelu_is_the_same_fused_and_unfused) {
    const rf_dtype types[] = {RF_F32, RF_BF16};
    for (int t = 0; t < RF_LEN(types); t++) {
        RF_SCOPE;
        layer l = layer_of(types[t]);
        rf_array x = stored(rf_div(l.x, 8)), product = rf_matmul(x, l.w);
        rf_array fused = stored(rf_gelu(rf_add(product, l.b)));
        assert_false(is_stored(product));
        rf_array plain = rf_gelu(stored(rf_add(stored(product), l.b)));
        assert_within(rf_item(rf_max(rf_abs(rf_sub(fused, plain)), RF_ALL)), 0, t ? 0x1p-6 : 1e-6);
    }
}

TEST(an_activation_keeps_a_nan) {
    const rf_dtype types[] = {RF_F32, RF_BF16};
    for (int t = 0; t < RF_LEN(types); t++) {
        RF_SCOPE;
        layer l = layer_of(types[t]);
        rf_set_slice(l.x, NAN, "0, 0");
        assert_each(rf_relu(rf_add(rf_matmul(l.x, l.w), l.b)), i < N ? NAN : fmax(biased_at(i), 0));
    }
}

TEST(what_something_else_needs_is_computed_once) {
    RF_SCOPE;
    layer l = layer_of(RF_F32);
    rf_array product = rf_matmul(l.x, l.w), sum = rf_add(product, l.b);
    assert_each(rf_sub(rf_relu(sum), sum), fmax(-biased_at(i), 0));
    assert_true(is_stored(sum) && !is_stored(product));

    product = rf_matmul(l.x, l.w);
    rf_array both[] = {rf_relu(rf_add(product, l.b)), product};
    assert_int_equal(rf_eval_all(2, both), RF_OK);
    assert_each(both[0], fmax(biased_at(i), 0));
}

TEST(only_a_row_after_the_product_is_a_bias) {
    RF_SCOPE;
    layer l = layer_of(RF_F32);
    rf_array top = rf_slice(l.x, ":%d", N), column = rf_reshape(l.b, RF_SHAPE(N, 1));
    assert_each(rf_add(rf_matmul(top, l.w), column), product_at(i) + wave(i / N, 5));
    assert_each(rf_add(rf_relu(rf_matmul(l.x, l.w)), l.b), fmax(product_at(i), 0) + wave(i % N, 5));
    assert_each(rf_add(rf_add(rf_matmul(l.x, l.w), l.b), l.b), biased_at(i) + wave(i % N, 5));
}

TEST(a_bias_may_be_a_later_product_or_a_view) {
    RF_SCOPE;
    layer l = layer_of(RF_F32);
    rf_array first_row = rf_slice(l.x, ":1"), product = rf_matmul(l.x, l.w);
    assert_each(rf_add(product, rf_matmul(first_row, l.w)), product_at(i) + product_at(i % N));
    assert_each(rf_add(rf_matmul(first_row, l.w), rf_matmul(first_row, l.w)), 2 * product_at(i));
    assert_each(rf_add(rf_matmul(l.x, l.w), rf_slice(rf_reshape(l.w, RF_SHAPE(-1)), "1:%d", N + 1)),
                product_at(i) + wave(i % N + 1, 3));
}

TEST(no_derivative_repeats_the_product) {
    rf_array (*const activations[])(rf_array) = {rf_relu, rf_gelu};
    for (int f = 0; f < RF_LEN(activations); f++) {
        RF_SCOPE;
        layer l = layer_of(RF_F32);
        rf_array product = rf_matmul(l.x, watched(l.w)), sum = rf_add(product, watched(l.b));
        rf_array y = stored(activations[f](sum));
        assert_int_equal(is_stored(sum), activations[f] == rf_gelu);
        rf_array slopes = rf_jvp(y, l.b, rf_ones(RF_F32, RF_SHAPE(N)));
        assert_int_equal(launches_for(slopes), 1);
        if (activations[f] == rf_relu) assert_each(slopes, biased_at(i) > 0);
    }
}

TEST(a_dense_layers_gradients_take_a_launch_each) {
    RF_SCOPE;
    layer l = layer_of(RF_F32);
    rf_array before = watched(waves(RF_F32, RF_SHAPE(M, N), 5)), x = stored(rf_relu(before));
    rf_array w = watched(stored(rf_transpose(l.w))), y = stored(rf_matmul(x, w));
    rf_array slopes = rf_vjp(y, before, l.x);
    bool is_gpu = !node_of(x)->device->target.vector_bytes;
    int64_t launches = launches_for(slopes);
    if (is_gpu) assert_int_equal(launches, 1);
    assert_each(slopes, wave(i, 5) > 0 ? product_at(i) : 0);

    slopes = rf_vjp(stored(rf_matmul(l.x, rf_transpose(w))), w, rf_ones(RF_F32, RF_SHAPE(M, N)));
    assert_int_equal(node_of(slopes)->kind, RF_NODE_OUTPUT); // And not a view of that.
}

TEST(the_slopes_between_two_layers_take_one_buffer) {
    RF_SCOPE;
    layer l = layer_of(RF_F32);
    rf_array b = watched(l.b), x = stored(rf_relu(rf_add(rf_matmul(l.x, l.w), b)));
    rf_array y = stored(rf_matmul(x, stored(rf_transpose(l.w))));
    rf_array slopes = rf_vjp(y, b, l.x);
    int64_t held = rf_counters_get().bytes_live;
    assert_int_equal(rf_eval(slopes), RF_OK);
    assert_in_range(rf_counters_get().bytes_live - held, 0, 2 * sizeof(float[M][N]) - 1);
    double sums[N] = {0};
    for (int i = 0; i < M * N; i++) sums[i % N] += biased_at(i) > 0 ? product_at(i) : 0;
    assert_each(slopes, sums[i]);
}

TEST(evicted_layers_are_computed_again) {
    RF_SCOPE;
    enum { LAYERS = 20 };
    rf_array w = stored(rf_eye(RF_F32, N)), x = stored(rf_ones(RF_F32, RF_SHAPE(N, N)));
    rf_array b = watched(stored(rf_ones(RF_F32, RF_SHAPE(N))));
    rf_set_tape_budget(6 * rf_size(x) * (int64_t)sizeof(float));
    for (int k = 0; k < LAYERS; k++) {
        RF_SCOPE;
        rf_assign(x, stored(rf_relu(rf_add(rf_matmul(x, w), b))));
    }
    assert_each(rf_grad(rf_sum(x, RF_ALL), b), LAYERS * N);
    rf_set_tape_budget(0);
}

TEST(a_bad_index_in_any_operand_fails_the_result) {
    for (int k = 0; k < 3; k++) {
        RF_SCOPE;
        layer l = layer_of(RF_F32);
        rf_array *spoilt = k == 0 ? &l.x : k == 1 ? &l.w : &l.b;
        *spoilt = rf_take(*spoilt, rf_add(rf_arange(RF_I64, rf_dim(*spoilt, 0)), 1), 0);
        float got[M * N];
        assert_refused(rf_read(rf_add(rf_matmul(l.x, l.w), l.b), got, RF_F32, RF_LEN(got)),
                       RF_ERR_ARGUMENT, "rf_take was given index");
    }
}

// ---- Pitfalls

TEST(tf32_is_used_only_on_request) {
    RF_SCOPE;
    int n = device_is_imitated() ? 32 : 256;
    rf_array x = rf_full(RF_F32, RF_SHAPE(n, n), 1 + 0x1p-12), identity = rf_eye(RF_F32, n);
    rf_array exact = rf_matmul(x, identity);
    assert_false(rf_allow_tf32(true));
    rf_array coarse = rf_matmul(x, identity);
    assert_each(exact, 1 + 0x1p-12);
    assert_true(rf_allow_tf32(false));
    bool has_tensor_cores = library_of(x) == &rf_cublas;
    assert_each(coarse, has_tensor_cores ? 1 : 1 + 0x1p-12);
}

TEST(a_product_may_replace_its_operand) {
    RF_SCOPE;
    int n = device_is_imitated() ? 32 : 512;
    rf_array a = stored(rf_ones(RF_F32, RF_SHAPE(n, n)));
    rf_assign(a, rf_matmul(a, a));
    assert_each(a, n);
}

TEST(a_forked_child_multiplies_too) {
    if (strcmp(rf_current_device(), "cpu") != 0) skip();
    RF_SCOPE;
    rf_array a = stored(rf_ones(RF_F32, RF_SHAPE(256, 256)));
    assert_each(rf_matmul(a, a), 256);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(rf_item(rf_slice(stored(rf_matmul(a, a)), "-1, -1")) != 256);
    }
    assert_int_equal(status_of_child(child), 0);
}

// ---- Quantising

TEST(levels_round_to_even_and_saturate) {
    RF_SCOPE;
    rf_array x = VECTOR(RF_F32, 0, 1, 3, -5, 254, 1000, -1000);
    assert_values(rf_quantize(x, 2, 0, RF_I8), 0, 0, 2, -2, 127, 127, -128);
    rf_array q = rf_quantize(x, 2, 129, RF_U8);
    assert_values(q, 129, 129, 131, 127, 255, 255, 0);
    assert_values(rf_dequantize(q, 2, 129, RF_F16), 0, 0, 4, -4, 252, 252, -258);
    assert_values(rf_quantize(VECTOR(RF_BF16, 100), 0.125, 1, RF_I16), 801);
    assert_fails(rf_quantize(x, 2, 0, RF_F16), RF_ERR_TYPE, "rf_quantize: the levels must be");
    assert_fails(rf_dequantize(q, 2, 0, RF_I32), RF_ERR_TYPE, "rf_dequantize: the values must be");
}

TEST(a_quantised_product_has_a_scale_for_each_column) {
    RF_SCOPE;
    layer l = layer_of(RF_F32);
    rf_array scales = rf_where(rf_greater(l.b, 0), rf_full(RF_F32, RF_SHAPE(N), 0.25), 0.125);
    rf_array levels =
        rf_matmul(rf_quantize(l.x, 0.5, 0, RF_I8), rf_quantize(l.w, scales, 0, RF_I8));
    assert_int_equal(rf_dtype_of(levels), RF_I32);
    assert_each(rf_dequantize(levels, rf_mul(scales, 0.5), 0, RF_F32), product_at(i));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_reads_views_where_they_lie),
        cmocka_unit_test(a_tiny_product_fuses_with_its_neighbours),
        cmocka_unit_test(shared_weights_get_one_gradient_and_not_one_for_each_use),
        cmocka_unit_test(every_algorithm_on_trial_gives_the_same_integers),
        cmocka_unit_test(bias_and_activation_join_the_product),
        cmocka_unit_test(gelu_is_the_same_fused_and_unfused),
        cmocka_unit_test(an_activation_keeps_a_nan),
        cmocka_unit_test(what_something_else_needs_is_computed_once),
        cmocka_unit_test(only_a_row_after_the_product_is_a_bias),
        cmocka_unit_test(a_bias_may_be_a_later_product_or_a_view),
        cmocka_unit_test(no_derivative_repeats_the_product),
        cmocka_unit_test(a_dense_layers_gradients_take_a_launch_each),
        cmocka_unit_test(the_slopes_between_two_layers_take_one_buffer),
        cmocka_unit_test(evicted_layers_are_computed_again),
        cmocka_unit_test(a_bad_index_in_any_operand_fails_the_result),
        cmocka_unit_test(tf32_is_used_only_on_request),
        cmocka_unit_test(a_product_may_replace_its_operand),
        cmocka_unit_test(a_forked_child_multiplies_too),
        cmocka_unit_test(levels_round_to_even_and_saturate),
        cmocka_unit_test(a_quantised_product_has_a_scale_for_each_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
