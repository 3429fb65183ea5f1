// The CUDA back end with other GPUs and drivers, and when their calls fail.
#include "base/file.h"
#include "device/harness.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED_CLEANLY = 3 };

static void *current_context(void) {
    int (*get)(void **);
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent"), *context;
    memcpy(&get, &function, sizeof get);
    assert_int_equal(get(&context), 0);
    return context;
}

static void assert_use_fails(const char *device, const char *words) {
    assert_int_equal(rf_use(device), RF_ERR_DEVICE);
    if (!strstr(rf_last_error(), words)) fail_msg("message: %s", rf_last_error());
}

// ---- Which devices there are

PROCESS_TEST(the_default_is_the_gpu) {
    unsetenv("RAFTER_DEVICE");
    assert_string_equal(rf_current_device(), "cuda:0");
}

PROCESS_TEST(with_no_gpu_the_default_is_the_cpu_but_asking_for_one_fails) {
    setenv("STANDIN_GPUS", "0", 1);
    assert_null(rf_current_device());
    assert_non_null(strstr(rf_last_error(), "RAFTER_DEVICE: cannot use cuda: "));
    assert_use_fails("cuda", "no CUDA-capable device");
    unsetenv("RAFTER_DEVICE");
    assert_string_equal(rf_current_device(), "cpu");
}

static void expect_unusable(const rf_component *component, void *seen) {
    if (strcmp(component->name, "NVRTC") == 0) assert_non_null(strstr(component->remedy, "nvrtc"));
    if (strcmp(component->name, "NVRTC") == 0 || strcmp(component->name, "cuda:0") == 0)
        *(int *)seen += !component->found;
}

PROCESS_TEST(a_gpu_with_no_compiler_to_suit_it_is_not_used) {
    setenv("STANDIN_DRIVER", "11080", 1);
    unsetenv("RAFTER_DEVICE");
    assert_use_fails("cuda", "the driver is older than CUDA 12");
    assert_string_equal(rf_current_device(), "cpu");
    int seen = 0;
    rf_survey(expect_unusable, &seen);
    assert_int_equal(seen, 2);
}

PROCESS_TEST(two_gpus_keep_their_memory_and_kernels_apart) {
    setenv("STANDIN_GPUS", "2", 1);
    assert_use_fails("cuda:2", "the last there is cuda:1");
    rf_device *gpus[2];
    rf_span x[2] = {0};
    int value = 40;
    for (int i = 0; i < 2; i++) {
        assert_int_equal(rf_use(i ? "cuda:1" : "cuda:0"), RF_OK);
        gpus[i] = test_device();
        assert_ok(rf_buffer_new(gpus[i], sizeof value, false, &x[i].buffer));
        assert_ok(i ? rf_buffer_copy(x[1], x[0], sizeof value) : rf_buffer_write(x[0], &value, 4));
        assert_ok(launch_adder(1, x[i].buffer));
    }
    assert_ptr_not_equal(gpus[0], gpus[1]);
    assert_ok(rf_buffer_read(x[1], &value, sizeof value));
    assert_int_equal(value, 42);
}

// ---- Compiling

static void compile_once(void) {
    assert_int_equal(add_on_device(1, 1), 2);
    assert_int_equal(rf_counters_get().compilations, 1);
}

TEST(each_architecture_has_its_own_entry_and_an_unknown_one_gets_ptx) {
    static const char *const capabilities[] = {"75", "90", "990"};
    for (int i = 0; i < RF_LEN(capabilities); i++) {
        setenv("STANDIN_CAPABILITY", capabilities[i], 1);
        pid_t child = start(compile_once);
        unsetenv("STANDIN_CAPABILITY");
        finish(child);
    }
}

static int is_nvrtc(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size, (void)context;
    return strstr(library->dlpi_name, "libnvrtc") != NULL;
}

static void hit_without_nvrtc(void) {
    assert_int_equal(add_on_device(1, 1), 2);
    assert_false(dl_iterate_phdr(is_nvrtc, NULL));
    assert_int_equal(add_on_device(1, 2), 3);
    assert_true(dl_iterate_phdr(is_nvrtc, NULL));
}

TEST(nvrtc_is_loaded_only_to_compile) {
    finish(start(compile_once));
    finish(start(hit_without_nvrtc));
}

static void take_too_many_arguments(rf_arena *arena) {
    rf_builder b = rf_ir_begin(arena, "greedy");
    for (int i = 0; i < 5000; i++) rf_ir_param(&b, RF_I64);
    rf_kernel *kernel;
    assert_fails(rf_device_kernel(test_device(), rf_ir_finish(&b), &kernel), RF_ERR_COMPILE,
                 "parameter space");
}

PROCESS_TEST(a_compilation_that_fails_quotes_the_compiler) {
    run_job(take_too_many_arguments);
    assert_int_equal(rf_cache_get().entries, 0);
}

static int count_in(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++) count++;
    return count;
}

static void compile_vector_kernel(rf_arena *arena) {
    static const rf_dtype types[] = {RF_BOOL, RF_U8, RF_F16, RF_F32, RF_F64};
    rf_builder b = rf_ir_begin(arena, "vectors");
    for (int k = 0; k < RF_LEN(types); k++) {
        int lanes = 16 / (int)rf_dtype_size(types[k]);
        rf_instr *i = rf_ir_op(&b, MUL, thread_index(&b), rf_ir_int(&b, RF_I32, lanes)), *out[16];
        rf_instr *x = rf_ir_load(&b, new_global(&b, types[k]), i, lanes, NULL);
        for (int lane = 0; lane < lanes; lane++) {
            rf_instr *real = rf_ir_cast(&b, rf_ir_pick(&b, x, lane, 1, 1), RF_F32);
            out[lane] = rf_ir_cast(&b, rf_ir_op(&b, RSQRT, real), types[k]);
        }
        rf_ir_store(&b, new_global(&b, types[k]), i, rf_ir_pack(&b, lanes, out), NULL);
    }
    rf_kernel *kernel;
    assert_ok(rf_device_kernel(test_device(), rf_ir_finish(&b), &kernel));
}

PROCESS_TEST(the_ptx_moves_each_vector_in_one_access_and_has_no_division) {
    setenv("STANDIN_KEEP", rf_cache_get().directory, 1);
    run_job(compile_vector_kernel);
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%d-0.ptx", rf_cache_get().directory, (int)getpid());
    rf_bytes ptx;
    assert_ok(rf_file_read(path, &ptx));
    assert_int_equal(count_in(ptx.data, "ld.global"), 5);
    assert_int_equal(count_in(ptx.data, "ld.global.nc.v"), 5);
    assert_int_equal(count_in(ptx.data, "st.global"), 5);
    assert_int_equal(count_in(ptx.data, ".local") + count_in(ptx.data, "div."), 0);
}

// ---- Failures

static rf_status use_every_call(void) {
    int sum = 0;
    rf_buffer *mapped;
    RF_TRY(try_adding(1, 1, &sum));
    assert_int_equal(sum, 2);
    RF_TRY(rf_buffer_new(test_device(), 8, true, &mapped));
    rf_status status = rf_buffer_copy((rf_span){mapped, 4}, (rf_span){mapped, 0}, 4);
    if (status == RF_OK) status = rf_device_wait_all();
    rf_buffer_release(mapped);
    return status;
}

static int failing_call;

static void fail_and_recover(void) {
    char rule[32];
    (void)snprintf(rule, sizeof rule, "*:%d:999", failing_call);
    setenv("STANDIN_FAIL", rule, 1);
    rf_status status = use_every_call();
    if (status != RF_OK) assert_fails(status, RF_ERR_DEVICE, "(CUDA error 999)");
    unsetenv("STANDIN_FAIL");
    assert_int_equal(rf_counters_get().bytes_live, 0);
    assert_ok(use_every_call());
    assert_null(current_context());
    _Exit(status == RF_OK ? 0 : FAILED_CLEANLY);
}

// A failure to free goes unreported, and one to load a cached kernel only compiles it again.
TEST(any_call_may_fail_and_the_next_try_works) {
    finish(start(compile_once));
    int reported = 0, quiet = 0;
    for (failing_call = 1; quiet < 8; failing_call++) {
        int status;
        assert_true(waitpid(start(fail_and_recover), &status, 0) > 0 && WIFEXITED(status));
        assert_true(WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == FAILED_CLEANLY);
        reported += WEXITSTATUS(status) != 0;
        quiet = WEXITSTATUS(status) ? 0 : quiet + 1;
    }
    assert_true(reported >= 25);
}

PROCESS_TEST(a_fault_is_reported_by_every_later_wait) {
    int sum;
    rf_buffer *empty;
    assert_ok(rf_buffer_new(test_device(), 16, false, &empty));
    rf_kernel *kernel;
    assert_ok(find_adder(1, &kernel));
    rf_launch launch = line_of(1, 1);
    launch.globals = &(rf_span){empty, 16};
    assert_ok(rf_device_launch(test_device(), kernel, &launch));
    rf_buffer_release(empty);
    assert_int_equal(rf_trim(), RF_ERR_KERNEL);
    assert_fails(rf_device_wait_all(), RF_ERR_KERNEL, "illegal memory access");
    assert_fails(try_adding(1, 1, &sum), RF_ERR_KERNEL, "compute-sanitizer");
}

PROCESS_TEST(a_grid_that_is_too_large_is_refused) {
    rf_kernel *kernel;
    assert_ok(find_adder(1, &kernel));
    rf_span x = {0};
    assert_ok(rf_buffer_new(test_device(), sizeof(int), false, &x.buffer));
    rf_launch launch = {
        .blocks = {(INT64_C(1) << 32) + 1, 1, 1}, .threads = {1, 1, 1}, .globals = &x};
    assert_fails(rf_device_launch(test_device(), kernel, &launch), RF_ERR_ARGUMENT, "4294967297 x");
}

PROCESS_TEST(idle_memory_makes_room_for_buffers_and_launches) {
    unsetenv("RAFTER_POOL_MB");
    setenv("STANDIN_MEMORY_MB", "64", 1);
    rf_buffer *small, *large, *more;
    assert_ok(rf_buffer_new(test_device(), 8 << 20, false, &small));
    rf_buffer_release(small);
    setenv("STANDIN_FAIL", "cuLaunchKernel:1:2", 1);
    assert_int_equal(add_on_device(1, 1), 2);
    assert_ok(rf_buffer_new(test_device(), 64 << 20, false, &large));
    assert_fails(rf_buffer_new(test_device(), 1, false, &more), RF_ERR_MEMORY, "64 MiB of its 64");
}

int main(void) {
    setenv("RAFTER_POOL_MB", "0", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_the_gpu),
        cmocka_unit_test(with_no_gpu_the_default_is_the_cpu_but_asking_for_one_fails),
        cmocka_unit_test(a_gpu_with_no_compiler_to_suit_it_is_not_used),
        with_own_cache(two_gpus_keep_their_memory_and_kernels_apart),
        with_own_cache(each_architecture_has_its_own_entry_and_an_unknown_one_gets_ptx),
        with_own_cache(nvrtc_is_loaded_only_to_compile),
        with_own_cache(a_compilation_that_fails_quotes_the_compiler),
        with_own_cache(the_ptx_moves_each_vector_in_one_access_and_has_no_division),
        with_own_cache(any_call_may_fail_and_the_next_try_works),
        with_own_cache(a_fault_is_reported_by_every_later_wait),
        with_own_cache(a_grid_that_is_too_large_is_refused),
        with_own_cache(idle_memory_makes_room_for_buffers_and_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
