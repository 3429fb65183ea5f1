// RF_INJECT. Each injected kernel differs from its C on purpose, so that results tell which ran.
#include <rafter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/test.h"

// clang-format off
RF_CODE(
    static void scale(int n, const rf_elem x[n], rf_elem a, rf_elem y[n], int64_t offset) {
        int64_t i = rf_global_id(0);
        if (i < n) y[i] = a * x[i] + (rf_elem)offset;
    }

    typedef struct { float low, high; } range;
    static void takes_struct(range r, float y[1]) { y[0] = r.high - r.low; }
    static void takes_rows(float **y) { y[0][0] = 1; }
    static void writes_nothing(float y[1]) { (void)y; }
)
// clang-format on

#define PARAMETERS "(int n, const rf_elem *x, rf_elem a, rf_elem *y, long long offset)"
#define BODY                                             \
    "{\n int i = blockIdx.x * blockDim.x + threadIdx.x;" \
    " if (i < n) y[i] = a * x[i] * x[i] + offset + sizeof(rf_elem); }"
static const char squaring[] = "extern \"C\" __global__ void scale" PARAMETERS BODY;

// y[i] = x[i] + a + offset, for one block of n threads.
#define PTX(n_type, addition)                                                             \
    ".version 7.0\n.target sm_70\n.address_size 64\n"                                     \
    "// .entry scale(.param .u8 only_a_comment)\n"                                        \
    ".visible .entry scale(.param " n_type " n, .param .u64 .ptr .global .align 4 x,\n"   \
    "    .param .f32 a, .param .u64 y, .param .s64 offset) {\n"                           \
    ".reg .u32 t; .reg .u64 from, to; .reg .s64 whole; .reg .f32 sum, term;\n"            \
    "mov.u32 t, %tid.x;\n"                                                                \
    "ld.param.u64 from, [x]; mad.wide.u32 from, t, 4, from; ld.f32 sum, [from];\n"        \
    "ld.param.f32 term, [a]; " addition " sum, sum, term;\n"                              \
    "ld.param.s64 whole, [offset]; cvt.rn.f32.s64 term, whole; add.f32 sum, sum, term;\n" \
    "ld.param.u64 to, [y]; mad.wide.u32 to, t, 4, to; st.f32 [to], sum;\n"                \
    "ret;\n}\n"

enum { N = 70 };
static char folder[] = "/tmp/rafter \"inject\" XXXXXX", path[128];

static bool on_cuda(void) { return strncmp(rf_current_device(), "cuda", 4) == 0; }
static bool on_real_gpu(void) { return on_cuda() && !getenv("RAFTER_STANDIN"); }

static void write_file(const char *name, const char *text) {
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
}

// The file is read at once, so it need not last.
static void inject(const char *name, const char *text) {
    write_file(name, text);
    assert_int_equal(RF_INJECT(scale, path), RF_OK);
    unlink(path);
}

static rf_array scaled(rf_array x, rf_array a, int block) {
    rf_array y = rf_zeros(rf_dtype_of(x), RF_SHAPE(N));
    RF_LAUNCH(scale, RF_GRID(.threads = {N}, .block = {block}), N, x, a, y, -5);
    return y;
}

static rf_array scaled_by_3(rf_dtype type, int block) {
    return scaled(rf_arange(type, N), RF_VALUE(3), block);
}

static void assert_polynomial(rf_array y, int squares, int ones, int constant) {
    double got[N];
    assert_int_equal(rf_read(y, got, RF_F64, N), RF_OK);
    for (int i = 0; i < N; i++) assert_true(got[i] == squares * i * i + ones * i + constant);
}

static void assert_last_error(const char *words) {
    if (!strstr(rf_last_error(), words)) fail_msg("\"%s\" is not in: %s", words, rf_last_error());
}

static void assert_launch_fails(const char *words) {
    assert_int_equal(rf_status_of(scaled_by_3(RF_F32, N)), RF_ERR_COMPILE);
    assert_last_error(words);
}

TEST(cuda_c_runs_on_cuda_and_the_c_elsewhere) {
    RF_SCOPE;
    inject("scale.cu", squaring);
    for (rf_dtype type = RF_F32; type <= RF_F64; type++) {
        if (on_cuda())
            assert_polynomial(scaled_by_3(type, 32), 3, 0, (int)rf_dtype_size(type) - 5);
        else
            assert_polynomial(scaled_by_3(type, 32), 0, 3, -5);
    }
    assert_int_equal(RF_INJECT(scale, NULL), RF_OK);
    assert_polynomial(scaled_by_3(RF_F32, 32), 0, 3, -5);
}

TEST(a_scalar_may_be_on_the_device_and_any_block_shares_the_code) {
    if (!on_cuda()) skip();
    RF_SCOPE;
    inject("scale.cu", squaring);
    rf_array x = rf_arange(RF_F32, N), three = rf_sum(rf_arange(RF_F32, 3), RF_ALL);
    assert_polynomial(scaled(x, three, 32), 3, 0, -1);
    int64_t compilations = rf_counters_get().compilations;
    assert_polynomial(scaled(x, three, 64), 3, 0, -1);
    assert_int_equal(rf_counters_get().compilations, compilations);
}

TEST(derivatives_are_those_of_the_c) {
    RF_SCOPE;
    inject("scale.cu", squaring);
    rf_array x = rf_arange(RF_F32, N);
    rf_watch(x);
    assert_polynomial(rf_grad(rf_sum(scaled(x, RF_VALUE(3), 32), RF_ALL), x), 0, 0, 3);
}

TEST(cuda_c_may_include_its_neighbours_and_the_toolkit) {
    if (!on_real_gpu()) skip();
    RF_SCOPE;
    inject("outer.cu", "#include <cuda_fp16.h>\n#include \"inner.h\"\n");
    write_file("inner.h", squaring);
    rf_array y = scaled_by_3(RF_F32, 32);
    unlink(path);
    assert_polynomial(y, 3, 0, -1);
}

TEST(faults_in_cuda_c_reach_the_user) {
    if (!on_cuda()) skip();
    RF_SCOPE;
    inject("typo.cu", "extern \"C\" __global__ void scale" PARAMETERS "{\n\n y[0] = nonesuch; }");
    assert_launch_fails("typo.cu(3): error: identifier \"nonesuch\" is undefined");
    inject("mangled.cu", "__global__ void scale" PARAMETERS BODY);
    assert_launch_fails("declare it `extern \"C\" __global__`");
    const char *const unlike[] = {"(int n, float *x, int a, float *y, long long offset)",
                                  "(int n, float *x, float a, float *y, void *offset)",
                                  "(int n, float *x, float a, float *y)"};
    for (size_t i = 0; i < sizeof unlike / sizeof *unlike; i++) {
        char source[160];
        (void)snprintf(source, sizeof source, "extern \"C\" __global__ void scale%s {}", unlike[i]);
        inject("unlike.cu", source);
        assert_launch_fails("the C prototype: (int, void *, float, void *, long long)");
    }
}

TEST(ptx_runs) {
    if (!on_real_gpu()) skip();
    RF_SCOPE;
    inject("scale.ptx", PTX(".u32", "add.f32"));
    assert_polynomial(scaled_by_3(RF_F32, N), 0, 1, -2);
}

TEST(faults_in_ptx_reach_the_user) {
    if (!on_cuda()) skip();
    RF_SCOPE;
    inject("wide.ptx", PTX(".u64", "add.f32"));
    assert_launch_fails("wide.ptx:5: scale must have the parameters of the C prototype");
    inject("other.ptx", ".entry other() { ret; }");
    assert_launch_fails("has no `.entry scale`");
    inject("typo.ptx", PTX(".u32", "nonesuch.f32"));
    assert_launch_fails("the driver could not compile");
    assert_last_error(on_real_gpu() ? "nonesuch" : "cannot run PTX");
}

TEST(what_no_prototype_describes_is_refused) {
    RF_SCOPE;
    write_file("any.cu", "");
    assert_int_equal(RF_INJECT(takes_struct, path), RF_ERR_UNSUPPORTED);
    assert_last_error("`r` of takes_struct");
    assert_int_equal(RF_INJECT(takes_rows, path), RF_ERR_UNSUPPORTED);
    assert_int_equal(RF_INJECT(writes_nothing, path), RF_ERR_ARGUMENT);
    assert_last_error("never writes `y`");
    assert_int_equal(RF_INJECT(nonesuch, path), RF_ERR_COMPILE);
    unlink(path);
    assert_int_equal(RF_INJECT(scale, path), RF_ERR_FILE);

    inject("scale.cu", squaring);
    assert_int_equal(rf_status_of(scaled_by_3(RF_F32, 0)), RF_ERR_ARGUMENT);
    assert_last_error("give the grid a .block");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuda_c_runs_on_cuda_and_the_c_elsewhere),
        cmocka_unit_test(a_scalar_may_be_on_the_device_and_any_block_shares_the_code),
        cmocka_unit_test(derivatives_are_those_of_the_c),
        cmocka_unit_test(cuda_c_may_include_its_neighbours_and_the_toolkit),
        cmocka_unit_test(faults_in_cuda_c_reach_the_user),
        cmocka_unit_test(ptx_runs),
        cmocka_unit_test(faults_in_ptx_reach_the_user),
        cmocka_unit_test(what_no_prototype_describes_is_refused),
    };
    if (!mkdtemp(folder)) return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
