// Whole runs: what they cost, how they resume, and what they refuse.
#include <stdio.h>
#include <unistd.h>

#include "support/arrays.h"

enum { ROWS = 11, FEATURES = 6, HIDDEN = 8, CLASSES = 5, BATCH = 8 };

static rf_table table_of(const char *name, rf_array x) {
    rf_table table = rf_table_new();
    assert_int_equal(rf_table_set(table, name, x), RF_OK);
    return table;
}

static rf_optimizer usual_adam(void) { return rf_adam((rf_adam_options){0}); }

// ---- A classifier

typedef struct {
    rf_layer model;
    rf_dtype type;
    rf_rng rng;
    rf_table data, parameters;
    rf_optimizer optimizer;
} run;

static run start(rf_dtype type, uint64_t seed) {
    run r = {.model = RF_CHAIN(rf_dense(FEATURES, HIDDEN, rf_relu), rf_dropout(0.2),
                               rf_dense(HIDDEN, CLASSES, NULL)),
             .type = type,
             .rng = {.seed = seed},
             .data = table_of("x", sawtooth(type, RF_SHAPE(ROWS, FEATURES), CLASSES)),
             .optimizer = rf_adamw((rf_adam_options){.rate = 0.05})};
    rf_table_set(r.data, "y", sawtooth(RF_I32, RF_SHAPE(ROWS), CLASSES));
    r.parameters = rf_init(r.model, &r.rng, type);
    rf_set_schedule(r.optimizer, (rf_rate_schedule){2, RF_DECAY_COSINE, 300, 0.1});
    rf_set_clipping(r.optimizer, (rf_clipping){.norm = 1});
    return r;
}

static void train_until(run *r, int64_t end) {
    for (int64_t step = rf_step_count(r->optimizer); step < end; step++) {
        RF_SCOPE;
        rf_table batch = rf_batch(r->data, BATCH, 7, step);
        rf_watch_all(r->parameters);
        rf_array logits =
            rf_forward_training(r->model, r->parameters, rf_table_get(batch, "x"), &r->rng);
        rf_array loss = rf_cross_entropy(logits, rf_table_get(batch, "y"));
        assert_int_equal(rf_step(r->optimizer, r->parameters, loss), RF_OK);
    }
}

static void assert_same_tables(rf_table a, rf_table b) {
    const char *name;
    for (int k = 0; (name = rf_table_name(a, k)); k++) {
        double *wanted = values_of(rf_table_get(a, name));
        assert_each(rf_table_get(b, name), wanted[i]);
        free(wanted);
    }
}

TEST(a_loop_learns_in_level_memory_without_compiling_or_reading) {
    RF_SCOPE;
    run r = start(RF_F32, 1);
    train_until(&r, 3);
    rf_sync();
    rf_counters_reset();
    int64_t live = rf_counters_get().bytes_live;
    train_until(&r, device_is_imitated() ? 25 : 300);
    rf_sync();
    rf_counters after = rf_counters_get();
    assert_int_equal(after.bytes_live, live);
    assert_int_equal(after.compilations, 0);
    assert_int_equal(after.bytes_to_host, 0);
    rf_array logits = rf_forward(r.model, r.parameters, rf_table_get(r.data, "x"));
    assert_true(rf_item(rf_cross_entropy(logits, rf_table_get(r.data, "y"))) < 0.5 * log(CLASSES));
}

static char path[] = "/tmp/rafter-XXXXXX.safetensors";

static void save(const run *r) {
    rf_status status = rf_training_save(path, r->optimizer, r->parameters, &r->rng);
    if (status == RF_ERR_UNSUPPORTED) skip();
    assert_int_equal(status, RF_OK);
}

TEST(a_resumed_run_continues_bit_for_bit) {
    RF_SCOPE;
    static const rf_dtype types[] = {RF_F32, RF_F16};
    for (int k = 0; k < 2; k++) {
        run whole = start(types[k], 1), resumed = start(types[k], 2);
        train_until(&whole, 5);
        rf_set_rate(whole.optimizer, 0.04);
        save(&whole);
        train_until(&whole, 9);
        assert_int_equal(
            rf_training_load(path, resumed.optimizer, resumed.parameters, &resumed.rng), RF_OK);
        assert_int_equal(rf_step_count(resumed.optimizer), 5);
        train_until(&resumed, 9);
        save(&whole);
        rf_table wanted = rf_table_load(path);
        save(&resumed);
        assert_same_tables(wanted, rf_table_load(path));
    }
}

TEST(a_file_that_does_not_fit_changes_nothing) {
    RF_SCOPE;
    run saved = start(RF_F32, 1), r = start(RF_F32, 2), twin = start(RF_F32, 2);
    train_until(&saved, 1);
    save(&saved);
    assert_refused(rf_training_load(path, rf_sgd((rf_sgd_options){0}), r.parameters, NULL),
                   RF_ERR_FILE, "exp_avg\", for which");
    assert_refused(
        rf_training_load(path, rf_sgd((rf_sgd_options){.momentum = 0.9}), r.parameters, NULL),
        RF_ERR_FILE, "has no \"optimizer.0.weight.momentum_buffer\"");
    rf_table_set(r.parameters, "3.bias", rf_zeros(RF_F32, RF_SHAPE(2)));
    rf_table_set(twin.parameters, "3.bias", rf_zeros(RF_F32, RF_SHAPE(2)));
    assert_refused(rf_training_load(path, r.optimizer, r.parameters, &r.rng), RF_ERR_FILE,
                   "\"3.bias\" as float32 of shape (5,)");
    assert_same_tables(twin.parameters, r.parameters);
    assert_int_equal(rf_step_count(r.optimizer), 0);
    assert_int_equal(r.rng.seed, 2);
}

TEST(a_bad_label_spoils_the_run_but_not_its_checkpoint) {
    RF_SCOPE;
    run r = start(RF_F32, 1);
    train_until(&r, 2);
    save(&r);
    rf_table_set(r.data, "y", stored(rf_full(RF_I32, RF_SHAPE(ROWS), CLASSES)));
    train_until(&r, 3);
    assert_refused(rf_training_save(path, r.optimizer, r.parameters, &r.rng), RF_ERR_ARGUMENT,
                   "not a class");
    assert_int_equal(rf_training_load(path, r.optimizer, r.parameters, &r.rng), RF_OK);
    assert_int_equal(rf_step_count(r.optimizer), 2);
    save(&r);
}

// ---- Steps

static rf_status step_on_sum(rf_optimizer optimizer, rf_table parameters, double weight) {
    RF_SCOPE;
    rf_watch_all(parameters);
    rf_array w = rf_cast(rf_table_get(parameters, "w"), RF_F32);
    return rf_step(optimizer, parameters, rf_mul(weight, rf_sum(w, RF_ALL)));
}

TEST(an_update_is_one_launch) {
    RF_SCOPE;
    run r = start(RF_F32, 1);
    rf_table gradients = start(RF_F32, 2).parameters;
    rf_optimizer adam = usual_adam();
    assert_int_equal(rf_update(adam, r.parameters, gradients), RF_OK);
    rf_counters_reset();
    assert_int_equal(rf_update(adam, r.parameters, gradients), RF_OK);
    assert_int_equal(rf_counters_get().launches, 1);
}

TEST(watching_a_table_again_ends_the_watches_of_replaced_values) {
    RF_SCOPE;
    rf_array first = stored(VECTOR(RF_F32, 1, 2));
    rf_optimizer sgd = rf_sgd((rf_sgd_options){.rate = 0.25});
    rf_table parameters = table_of("w", first);
    rf_array loss = {0};
    int64_t live = 0;
    for (int step = 0; step < 4; step++) {
        assert_int_equal(rf_watch_all(parameters), RF_OK);
        if (step) {
            assert_refused(rf_step(sgd, parameters, loss), RF_ERR_ARGUMENT, "depends on nothing");
            rf_free(loss);
        }
        rf_array w = rf_table_get(parameters, "w");
        loss = rf_dot(w, w);
        rf_free(w);
        assert_int_equal(rf_watch_all(parameters), RF_OK);
        assert_int_equal(rf_step(sgd, parameters, loss), RF_OK);
        rf_sync();
        if (step == 1) live = rf_counters_get().bytes_live;
    }
    assert_int_equal(rf_counters_get().bytes_live, live);
    assert_values(rf_table_get(parameters, "w"), 1.0 / 16, 2.0 / 16);
}

TEST(a_step_leaves_older_values_and_statistics_alone) {
    RF_SCOPE;
    rf_table p = table_of("w", VECTOR(RF_F32, 1, 2));
    rf_table_set(p, "norm.running_var", VECTOR(RF_F32, 3));
    rf_table_set(p, "count", VECTOR(RF_I64, 4));
    rf_watch_all(p);
    rf_array w = rf_table_get(p, "w"), loss = rf_dot(w, w);
    assert_int_equal(rf_step(rf_sgd((rf_sgd_options){.rate = 0.25, .weight_decay = 1}), p, loss),
                     RF_OK);
    assert_values(rf_table_get(p, "w"), 0.25, 0.5);
    assert_values(rf_table_get(p, "norm.running_var"), 3);
    assert_values(loss, 5);
    assert_values(rf_grad(loss, w), 2, 4);
    assert_values(rf_grad(rf_sum(rf_table_get(p, "w"), RF_ALL), w), 0, 0);
}

TEST(next_values_take_the_memory_of_gradients_that_nothing_else_sees) {
    RF_SCOPE;
    enum { SIZE = 1031 };
    rf_array x = stored(rf_full(RF_F32, RF_SHAPE(SIZE), 3));
    rf_table parameters = table_of("w", stored(rf_ones(RF_F32, RF_SHAPE(SIZE))));
    rf_optimizer sgd = rf_sgd((rf_sgd_options){.rate = 0.25});
    for (int step = 0; step < 2; step++) {
        RF_SCOPE;
        rf_watch_all(parameters);
        rf_array loss = rf_sum(rf_mul(rf_table_get(parameters, "w"), x), RF_ALL);
        rf_counters_reset();
        int64_t before = rf_counters_get().bytes_live;
        assert_int_equal(rf_step(sgd, parameters, loss), RF_OK);
        assert_in_range(rf_counters_get().bytes_peak - before, 0, 2 * SIZE * sizeof(float) - 1);
    }
    assert_int_equal(rf_update(sgd, parameters, table_of("w", x)), RF_OK);
    assert_each(x, 3);
    assert_each(rf_table_get(parameters, "w"), -1.25);

    // These two have one gradient between them.
    parameters = table_of("a", x);
    rf_table_set(parameters, "b", rf_ones(RF_F32, RF_SHAPE(SIZE)));
    rf_watch_all(parameters);
    rf_array both = rf_add(rf_table_get(parameters, "a"), rf_table_get(parameters, "b"));
    sgd = rf_sgd((rf_sgd_options){.rate = 0.25});
    assert_int_equal(rf_step(sgd, parameters, rf_sum(rf_square(both), RF_ALL)), RF_OK);
    assert_each(rf_table_get(parameters, "a"), 1);
    assert_each(rf_table_get(parameters, "b"), -1);
}

TEST(float16_scales_its_loss) {
    RF_SCOPE;
    rf_table p = table_of("w", VECTOR(RF_F16, 0, 0));
    rf_optimizer sgd = rf_sgd((rf_sgd_options){.rate = 0x1p20});
    assert_int_equal(step_on_sum(sgd, p, 0x1p-30), RF_OK); // This gradient is 0 in float16.
    assert_each(rf_table_get(p, "w"), -0x1p-10);
    rf_set_rate(sgd, 0x1p-11);
    for (int overflows = 2; overflows >= 0; overflows--) {
        assert_int_equal(step_on_sum(sgd, p, 2), RF_OK);
        assert_each(rf_table_get(p, "w"), overflows ? -0x1p-10 : -0x1p-9);
    }
    rf_watch_all(p);
    rf_table gradients = rf_gradients(sgd, p, rf_sum(rf_table_get(p, "w"), RF_ALL));
    assert_each(rf_table_get(gradients, "w"), 1);
}

TEST(the_scale_doubles_after_2000_good_steps) {
    if (device_is_imitated()) skip();
    RF_SCOPE;
    run r = {.parameters = table_of("w", VECTOR(RF_F32, 0, 0)), .optimizer = usual_adam()};
    rf_table gradients = table_of("w", VECTOR(RF_F32, 1, 1));
    rf_set_loss_scale(r.optimizer, 8);
    int64_t live = 0;
    for (int step = 1; step <= 2000; step++) {
        assert_int_equal(rf_update(r.optimizer, r.parameters, gradients), RF_OK);
        if (step == 10) live = rf_counters_get().bytes_live;
        if (step < 1999) continue;
        RF_SCOPE;
        assert_int_equal(rf_counters_get().bytes_live, live);
        save(&r);
        assert_values(rf_table_get(rf_table_load(path), "optimizer.loss_scale"),
                      step < 2000 ? 8 : 16);
    }
}

static int warnings_from_steps(rf_table stepped, rf_table used) {
    FILE *said = tmpfile();
    int own = dup(STDERR_FILENO), warnings = 0, failed = 0;
    rf_optimizer adam = usual_adam();
    dup2(fileno(said), STDERR_FILENO);
    for (int step = 0; step < 2; step++) {
        RF_SCOPE;
        rf_watch_all(stepped);
        rf_watch_all(used);
        failed += rf_step(adam, stepped, rf_sum(rf_table_get(used, "w"), RF_ALL)) != RF_OK;
    }
    dup2(own, STDERR_FILENO);
    close(own);
    rewind(said);
    for (char line[256]; fgets(line, sizeof line, said);)
        warnings += strstr(line, "rf_step: the loss depends on something that is") != NULL;
    assert_int_equal(fclose(said) | failed, 0);
    return warnings;
}

TEST(a_loss_from_another_table_gets_one_warning) {
    RF_SCOPE;
    rf_table p = table_of("w", VECTOR(RF_F32, 1, 2)), other = table_of("w", VECTOR(RF_F32, 3, 4));
    assert_int_equal(warnings_from_steps(p, other), 1);
    assert_values(rf_table_get(p, "w"), 1, 2);
    assert_int_equal(warnings_from_steps(p, p), 0);
}

TEST(mistakes_in_a_step_are_named_and_change_nothing) {
    RF_SCOPE;
    rf_table p = table_of("w", VECTOR(RF_F32, 1, 2));
    rf_optimizer adam = usual_adam();
    rf_array early = rf_sum(rf_table_get(p, "w"), RF_ALL);
    assert_refused(rf_step(adam, p, early), RF_ERR_ARGUMENT, "call rf_watch_all");
    rf_watch_all(p);
    assert_refused(rf_step(adam, p, early), RF_ERR_ARGUMENT, "depends on nothing");
    assert_refused(rf_step(adam, p, rf_table_get(p, "w")), RF_ERR_SHAPE, "rf_mean");
    assert_refused(rf_step((rf_optimizer){p.id}, p, early), RF_ERR_HANDLE, "an optimizer");
    assert_refused(rf_update(adam, p, table_of("w", early)), RF_ERR_SHAPE, "gradient of \"w\"");
    assert_refused(rf_update(adam, p, table_of("v", early)), RF_ERR_ARGUMENT, "\"v\"");
    assert_values(rf_table_get(p, "w"), 1, 2);
    assert_int_equal(step_on_sum(adam, p, 1), RF_OK);
    assert_refused(step_on_sum(adam, table_of("w", VECTOR(RF_F32, 1)), 1), RF_ERR_ARGUMENT,
                   "another optimizer");
    assert_int_equal(rf_step_count(adam), 1);

    assert_fails(rf_adam((rf_adam_options){.beta2 = 1}), RF_ERR_ARGUMENT, "beta2");
    assert_fails(rf_sgd((rf_sgd_options){.rate = NAN}), RF_ERR_ARGUMENT, "rate");
    assert_fails(rf_sgd((rf_sgd_options){.nesterov = true}), RF_ERR_ARGUMENT, "momentum");
    assert_refused(rf_set_schedule(adam, (rf_rate_schedule){.steps = 5}), RF_ERR_ARGUMENT, "kind");
    assert_refused(rf_set_clipping(adam, (rf_clipping){.norm = -1}), RF_ERR_ARGUMENT, "norm");
    assert_refused(rf_set_loss_scale(adam, 2), RF_ERR_ARGUMENT, "before the first step");
}

// ---- Losses

static rf_status reading(rf_array x) {
    double values[16];
    return rf_read(x, values, RF_F64, rf_size(x));
}

TEST(a_bad_label_is_an_error) {
    RF_SCOPE;
    rf_array logits = watched(sawtooth(RF_F32, RF_SHAPE(2, 5), 3));
    static const double bad[] = {5, -1, -100};
    for (int k = 0; k < 3; k++) {
        rf_array loss = rf_cross_entropy(logits, VECTOR(RF_I32, 0, bad[k]));
        assert_refused(reading(rf_grad(loss, logits)), RF_ERR_ARGUMENT, "not a class");
        assert_refused(reading(loss), RF_ERR_ARGUMENT, "not a class");
    }
    rf_array huge = rf_from((uint64_t[]){0, UINT64_MAX}, RF_U64, RF_SHAPE(2));
    assert_refused(reading(rf_cross_entropy(logits, huge)), RF_ERR_ARGUMENT, "not a class");
    assert_refused(reading(rf_cross_entropy(logits, logits)), RF_ERR_ARGUMENT, "probability");
    assert_refused(reading(rf_grad(rf_binary_cross_entropy(logits, rf_detach(logits)), logits)),
                   RF_ERR_ARGUMENT, "from 0 to 1");
    assert_fails(rf_cross_entropy(logits, VECTOR(RF_F32, 0, 1)), RF_ERR_TYPE, "rf_cast");
    assert_fails(rf_cross_entropy(logits, VECTOR(RF_I32, 0)), RF_ERR_SHAPE, "of shape (2,)");
    assert_fails(rf_squared_error(rf_slice(logits, ":, :1"), VECTOR(RF_F32, 0, 1)), RF_ERR_SHAPE,
                 "differ");
    assert_fails(rf_squared_error(rf_slice(logits, ":0"), rf_slice(logits, ":0")), RF_ERR_SHAPE,
                 "empty");
}

TEST(cross_entropy_has_forward_and_second_derivatives) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 0, 0));
    rf_array loss = rf_cross_entropy(x, rf_zeros(RF_I32, (rf_shape){0}));
    assert_values(rf_jvp(loss, x, VECTOR(RF_F64, 1, 4)), 1.5);
    assert_values(rf_hessian(loss, x), 0.25, -0.25, -0.25, 0.25);
}

// ---- Batches

static double *shuffled(int64_t rows, int64_t size, uint64_t seed, int64_t step) {
    RF_SCOPE;
    rf_table data = table_of("i", stored(rf_arange(RF_I32, rows)));
    return values_of(rf_table_get(rf_batch(data, size, seed, step), "i"));
}

TEST(each_epoch_has_each_row_once) {
    static const int64_t counts[] = {1, 5, 64, 65, 1000};
    for (int k = 0; k < 5; k++) {
        int64_t rows = counts[k], repeats = 0;
        double *all = shuffled(rows, 2 * rows, 3, 0), *other = shuffled(rows, rows, 4, 0);
        int seen[2][1000] = {0};
        for (int64_t i = 0; i < 2 * rows; i++) assert_int_equal(seen[i / rows][(int)all[i]]++, 0);
        for (int64_t i = 0; i < rows; i++)
            repeats += (all[i] == all[rows + i]) + (all[i] == other[i]) + (all[i] == (double)i);
        assert_true(repeats < 12);
        double *part = shuffled(rows, 7, 3, rows / 7);
        if (rows > 7) assert_memory_equal(part, all + rows / 7 * 7, 7 * sizeof *part);
        free(all), free(other), free(part);
    }
}

TEST(all_orders_are_equally_likely) {
    enum { ORDERS = 6, EACH = 200 };
    double *all = shuffled(3, 3L * ORDERS * EACH, 1, 0), times[ORDERS] = {0}, chi_square = 0;
    for (const double *at = all; at < all + 3L * ORDERS * EACH; at += 3)
        times[2 * (int)at[0] + (at[1] > at[2])]++;
    for (int i = 0; i < ORDERS; i++) chi_square += pow(times[i] - EACH, 2) / EACH;
    assert_true(chi_square < 20.5); // Exceeded once in a thousand.
    free(all);
}

TEST(batches_need_rows_that_match) {
    RF_SCOPE;
    rf_table data = table_of("x", VECTOR(RF_F32, 1, 2));
    assert_fails(rf_batch(data, 0, 1, 0), RF_ERR_ARGUMENT, "size");
    assert_fails(rf_batch(data, 2, 1, INT64_MAX), RF_ERR_ARGUMENT, "2^63");
    assert_fails(rf_batch(rf_table_new(), 2, 1, 0), RF_ERR_ARGUMENT, "empty");
    rf_table_set(data, "y", VECTOR(RF_F32, 1, 2, 3));
    assert_fails(rf_batch(data, 2, 1, 0), RF_ERR_SHAPE, "\"y\" has shape (3,)");
}

int main(void) {
    int file = mkstemps(path, (int)strlen(".safetensors"));
    if (file < 0 || close(file)) return 1;
    rf_on_error(count_failure, &(int){0});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_learns_in_level_memory_without_compiling_or_reading),
        cmocka_unit_test(a_resumed_run_continues_bit_for_bit),
        cmocka_unit_test(a_file_that_does_not_fit_changes_nothing),
        cmocka_unit_test(a_bad_label_spoils_the_run_but_not_its_checkpoint),
        cmocka_unit_test(an_update_is_one_launch),
        cmocka_unit_test(watching_a_table_again_ends_the_watches_of_replaced_values),
        cmocka_unit_test(a_step_leaves_older_values_and_statistics_alone),
        cmocka_unit_test(next_values_take_the_memory_of_gradients_that_nothing_else_sees),
        cmocka_unit_test(float16_scales_its_loss),
        cmocka_unit_test(the_scale_doubles_after_2000_good_steps),
        cmocka_unit_test(a_loss_from_another_table_gets_one_warning),
        cmocka_unit_test(mistakes_in_a_step_are_named_and_change_nothing),
        cmocka_unit_test(a_bad_label_is_an_error),
        cmocka_unit_test(cross_entropy_has_forward_and_second_derivatives),
        cmocka_unit_test(each_epoch_has_each_row_once),
        cmocka_unit_test(all_orders_are_equally_likely),
        cmocka_unit_test(batches_need_rows_that_match),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    remove(path);
    return failed;
}
