// A user's own function through the sweep.
#include "support/arrays.h"
#include "support/folder.h"

static rf_table ramp(int64_t n, void *context) {
    (void)context;
    rf_table inputs = rf_table_new();
    rf_table_set(inputs, "x", rf_arange(RF_F32, n));
    return inputs;
}

static rf_array doubled(rf_table inputs, void *context) {
    (void)context;
    return rf_mul(rf_table_get(inputs, "x"), 2);
}

static rf_array scaled(rf_table inputs, void *factor) {
    return rf_mul(rf_cast(rf_table_get(inputs, "x"), RF_F64), *(double *)factor);
}

static rf_experiment experiment(double *factor) {
    return (rf_experiment){"twice", {64, 4096}, ramp, doubled, scaled, .context = factor};
}

static const rf_sweep_options cpu_only = {.device = "cpu"};

TEST(each_size_has_its_work_and_its_time) {
    RF_SCOPE;
    rf_experiment e = experiment(&(double){2});
    rf_sweep sweep = rf_sweep_run(1, &e, cpu_only);
    const rf_sweep_point *p = rf_sweep_point_at(sweep, 1);
    assert_non_null(p);
    assert_true(p->n == 4096 && p->work.bytes == 8 * 4096 && p->work.launches == 1);
    assert_true(p->seconds > 0 && p->transfer_seconds == 0);
    assert_null(rf_sweep_point_at(sweep, 2));
    assert_null(rf_sweep_break_even_at(sweep, 0));
}

TEST(a_wrong_result_is_not_timed) {
    RF_SCOPE;
    rf_experiment e = experiment(&(double){2.001});
    assert_fails(rf_sweep_run(1, &e, cpu_only), RF_ERR_NUMERIC, "twice is wrong on cpu at n = 64");
    e = experiment(&(double){NAN});
    assert_fails(rf_sweep_run(1, &e, cpu_only), RF_ERR_NUMERIC, "twice is wrong");
    e.sizes[2] = 100;
    assert_fails(rf_sweep_run(1, &e, cpu_only), RF_ERR_ARGUMENT, "must rise");
}

static rf_array logarithms(rf_table inputs, void *context) {
    (void)context;
    return rf_log(rf_sub(rf_table_get(inputs, "x"), 1));
}

TEST(infinities_and_nans_may_agree) {
    RF_SCOPE;
    rf_experiment e = {"log", {64}, ramp, .run = logarithms};
    assert_int_equal(rf_status_of(rf_sweep_run(1, &e, cpu_only)), RF_OK);
    e.run = doubled;
    e.reference = logarithms;
    assert_fails(rf_sweep_run(1, &e, cpu_only), RF_ERR_NUMERIC, "log is wrong");
}

TEST(sizes_that_would_take_too_long_are_only_predicted) {
    RF_SCOPE;
    rf_experiment e = experiment(&(double){2});
    rf_sweep sweep = rf_sweep_run(1, &e, (rf_sweep_options){"cpu", .max_seconds = 1e-12});
    const rf_sweep_point *p = rf_sweep_point_at(sweep, 1);
    assert_true(isnan(p->seconds) && p->predicted.seconds > 0);
}

// The middle device costs just what the CPU is predicted to at 2^20 elements, whatever the size.
TEST(break_even_is_where_the_predictions_cross) {
    RF_SCOPE;
    rf_experiment e = experiment(&(double){2});
    e.sizes[1] = 1 << 22;
    double at_crossing = rf_predict(rf_roofs_of("cpu"), (rf_work){.bytes = 8 << 20}).seconds;
    rf_roofs absent[3];
    for (int i = 0; i < 3; i++)
        absent[i] = (rf_roofs){.memory_bandwidth = 1e30,
                               .f32_rate = 1e30,
                               .to_host.seconds = 1e3,
                               .wait_seconds = (double[]){1e-12, at_crossing, 1e3}[i]};
    rf_sweep sweep =
        rf_sweep_run(1, &e, (rf_sweep_options){"cpu", 3, absent, .max_seconds = 1e-12});
    assert_true(rf_sweep_break_even_at(sweep, 0)->predicted == 64);
    assert_true(isinf(rf_sweep_break_even_at(sweep, 4)->predicted));
    const rf_break_even *b = rf_sweep_break_even_at(sweep, 2);
    assert_true(isnan(b->measured) && fabs(log2(b->predicted) - 20) < 0.5);
    assert_true(b[1].with_transfers && isinf(b[1].predicted));
}

static double far_too_many(int64_t n, void *context) {
    (void)n, (void)context;
    return 1e15;
}

static bool page_doubts_the_roofs(rf_experiment e) {
    rf_bytes page;
    rf_report report = {.sweep = rf_sweep_run(1, &e, cpu_only)};
    assert_int_equal(rf_report_save("sweep.html", report), RF_OK);
    assert_int_equal(rf_file_read("sweep.html", &page), RF_OK);
    bool doubts = strstr(page.data, "twice passes its roof on cpu");
    free(page.data);
    return doubts;
}

TEST(a_result_above_its_roof_is_remarked_on) {
    RF_SCOPE;
    rf_experiment e = experiment(&(double){2});
    e.operations = far_too_many;
    assert_true(page_doubts_the_roofs(e));
}

TEST(the_callers_device_is_put_back) {
    RF_SCOPE;
    rf_experiment e = experiment(&(double){2});
    assert_int_equal(rf_use("check"), RF_OK);
    assert_int_equal(rf_status_of(rf_sweep_run(1, &e, cpu_only)), RF_OK);
    assert_string_equal(rf_current_device(), "check");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_size_has_its_work_and_its_time),
        cmocka_unit_test(a_wrong_result_is_not_timed),
        cmocka_unit_test(infinities_and_nans_may_agree),
        cmocka_unit_test(sizes_that_would_take_too_long_are_only_predicted),
        cmocka_unit_test(break_even_is_where_the_predictions_cross),
        in_own_folder(a_result_above_its_roof_is_remarked_on),
        cmocka_unit_test(the_callers_device_is_put_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
