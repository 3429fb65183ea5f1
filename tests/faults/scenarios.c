#include "scenarios.h"

#include <fcntl.h>
#include <math.h>
#include <rafter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/dlpack/abi.h"

#define TRY(call) \
    if ((call) != RF_OK) return NAN
#define ARRAY(shape, ...) rf_from((double[]){__VA_ARGS__}, RF_F64, shape)
#define VECTOR(...) ARRAY(RF_SHAPE(RF_COUNT_(double, __VA_ARGS__)), __VA_ARGS__)
#define INDICES(...) \
    rf_from((int64_t[]){__VA_ARGS__}, RF_I64, RF_SHAPE(RF_COUNT_(int64_t, __VA_ARGS__)))

// The elements of a few, read as the digits of a decimal number.
static double digits(rf_array x) {
    double values[16], number = 0;
    int64_t count = rf_size(x);
    TRY(count <= 16 ? rf_read(x, values, RF_F64, count) : RF_ERR_SHAPE);
    for (int i = 0; i < count; i++) number = 10 * number + values[i];
    return number;
}

// ---- Arrays and kernels

static double one_sum(void) {
    RF_SCOPE;
    return rf_item(rf_add(VECTOR(1), 1));
}

static double arrays(void) {
    RF_SCOPE;
    rf_array x = VECTOR(1, 2, 3), before = rf_mul(x, 2);
    TRY(rf_set_slice(x, 0, "1"));
    for (int i = 0; i < 3; i++) {
        RF_SCOPE;
        TRY(rf_assign(x, rf_add(x, 1)));
    }
    rf_array both = rf_stack(2, (rf_array[]){x, before}, 0);
    return digits(rf_take(rf_max(both, 0), INDICES(2, 0), 0));
}

// clang-format off
RF_CODE(
    static double cube(double x) { return x * x * x; }

    static double sum_of_squares(int n, const double x[n]) {
        double sum = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) sum += x[i] * x[i];
        return sum;
    }

    static void scale(int n, double factor, double x[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) x[i] *= factor;
    }

    static void reverse(const double x[], double y[]) {
        RF_SHARED double tile[4];
        int i = rf_thread_id(0);
        tile[i] = x[i] * x[i];
        rf_barrier();
        y[i] = tile[3 - i];
    }

    static void fall(rf_elem t, const rf_elem u[], const rf_elem p[], rf_elem du[]) {
        du[0] = p[0] * t + 0 * u[0];
    }
)
// clang-format on

static double map(void) {
    RF_SCOPE;
    rf_array x = VECTOR(1, 2);
    return digits(RF_MAP(cube(x) + 1, x));
}

static double call(void) {
    RF_SCOPE;
    double x[] = {1, 2, 3};
    TRY(RF_CALL(scale, 3, 2, x));
    return rf_item(RF_CALL_VALUE(sum_of_squares, 3, ARRAY(RF_SHAPE(3), x[0], x[1], x[2])));
}

static rf_array reversed_squares(rf_array x) {
    rf_array y = VECTOR(0, 0, 0, 0);
    rf_status status = RF_LAUNCH(reverse, RF_GRID(.threads = {4}, .block = {4}), x, y);
    return status == RF_OK ? y : (rf_array){status};
}

static double launch(void) {
    RF_SCOPE;
    return digits(reversed_squares(VECTOR(0, 1, 2, 3)));
}

static double streams(void) {
    RF_SCOPE;
    rf_stream stream = rf_stream_new();
    TRY(rf_stream_use(stream));
    rf_array x = rf_add(VECTOR(1), 1);
    TRY(rf_eval(x));
    rf_event ready = rf_event_record();
    TRY(rf_stream_use(RF_DEFAULT_STREAM));
    TRY(rf_stream_wait(RF_DEFAULT_STREAM, ready));
    if (!rf_borrow(x, false).data) return NAN;
    TRY(rf_return(x));
    double *pinned = rf_pinned_alloc(sizeof *pinned);
    if (!pinned) return NAN;
    bool arrived = rf_read_async(x, pinned, RF_F64, 1) == RF_OK && rf_sync() == RF_OK;
    double result = arrived ? *pinned : NAN;
    rf_pinned_free(pinned);
    return result;
}

// ---- Other libraries, and other ranks

static double dlpack(void) {
    RF_SCOPE;
    rf_array x = rf_transpose(ARRAY(RF_SHAPE(2, 2), 1, 2, 3, 4));
    struct DLManagedTensorVersioned *tensor = rf_to_dlpack(x, RF_DLPACK_SHARE, NULL);
    if (!tensor) return NAN;
    tensor->dl_tensor.strides[0] = 1;
    tensor->dl_tensor.strides[1] = 2;
    x = rf_from_dlpack(tensor, NULL);
    struct DLManagedTensor *legacy = rf_to_dlpack_legacy(x, RF_DLPACK_MOVE, NULL);
    if (!legacy) return NAN;
    tensor = rf_to_dlpack(rf_from_dlpack_legacy(legacy, NULL), RF_DLPACK_COPY, NULL);
    return tensor ? digits(rf_from_dlpack(tensor, NULL)) : NAN;
}

// It goes on after a failure, as every rank must.
static double ranks(void) {
    RF_SCOPE;
    rf_array whole = VECTOR(1, 2, 3), x = rf_shard(whole);
    rf_array rolled = rf_unshard(rf_add(x, rf_roll(x, 1, 0)));
    rf_array most = rf_all_max(rf_mpi_broadcast(rolled, 0));
    return digits(rf_all_gather(rf_mpi_scatter(most, 0)));
}

// ---- Derivatives

static double gradients(void) {
    RF_SCOPE;
    rf_array x = VECTOR(1, 2);
    TRY(rf_watch(x));
    rf_array y = rf_sum(RF_MAP(cube(x), x), RF_ALL);
    return digits(rf_grad(y, x)) + 100 * digits(rf_hessian(y, x));
}

static double kernel_gradients(void) {
    RF_SCOPE;
    rf_array x = VECTOR(0, 1, 1, 0);
    TRY(rf_watch(x));
    return digits(rf_grad(RF_CALL_VALUE(sum_of_squares, 4, reversed_squares(x)), x));
}

// ---- Numerical libraries

static double products(void) {
    RF_SCOPE;
    rf_array a = rf_from((double[40 * 40]){1, 2, [40] = 3}, RF_F64, RF_SHAPE(40, 40));
    return rf_item(RF_EINSUM("ii", rf_matmul(a, a)));
}

static double factorisations(void) {
    RF_SCOPE;
    rf_array a = ARRAY(RF_SHAPE(2, 2), 2, 1, 1, 2);
    return digits(rf_solve(a, VECTOR(4, 5))) + 100 * digits(rf_eigvalsh(a));
}

static double transforms(void) {
    RF_SCOPE;
    return digits(rf_irfft(rf_rfft(VECTOR(1, 2, 3, 4), 0), 0, 4));
}

static double sorts(void) {
    RF_SCOPE;
    return digits(rf_cumsum(rf_sort(VECTOR(3, 1, 2), 0), 0));
}

static double draws(void) {
    RF_SCOPE;
    rf_rng rng = {.seed = 1}, same = rng;
    return rf_item(rf_uniform(&rng, RF_F64, RF_SHAPE(1))) / rf_draw_uniform(&same);
}

static rf_sparse diagonal(void) {
    return rf_sparse_from(INDICES(1, 0), INDICES(1, 0), VECTOR(4, 2), RF_SHAPE(2, 2));
}

static double sparse(void) {
    RF_SCOPE;
    rf_operator a = {.matrix = diagonal()};
    TRY(rf_status_of(a.matrix));
    return digits(rf_cg(a, VECTOR(6, 20), (rf_cg_options){0}).x);
}

static rf_array twice_the_time(double t, rf_array u, void *context) {
    (void)context;
    return rf_add(rf_mul(u, 0), 2 * t);
}

static double ode(void) {
    RF_SCOPE;
    rf_ode_options options = {.step = 2};
    return digits(rf_ode_solve(twice_the_time, NULL, VECTOR(1), VECTOR(0, 2), options));
}

static double ensemble(void) {
    RF_SCOPE;
    rf_ode_options options = {.method = RF_RK4, .step = 1};
    return digits(RF_ODE_ENSEMBLE(fall, VECTOR(1), VECTOR(2), VECTOR(0, 2), options));
}

// ---- Tables and files

static rf_table table_of(const char *name, rf_array x) {
    rf_table table = rf_table_new();
    rf_status status = rf_table_set(table, name, x);
    return status == RF_OK ? table : (rf_table){status};
}

static double tables(void) {
    RF_SCOPE;
    rf_table table = table_of("mass", VECTOR(1, 2, 4));
    rf_array codes = rf_from((int32_t[]){1, 0, 1}, RF_I32, RF_SHAPE(3));
    TRY(rf_table_set_text(table, "kind", codes, RF_NAMES("a", "b")));
    rf_table groups =
        rf_table_group(table, RF_NAMES("kind"), RF_SUMMARIES({"sum", RF_GROUP_SUM, "mass"}));
    return digits(rf_table_get(groups, "sum"));
}

typedef struct {
    char text[64];
} path;

static path own_file(const char *extension) {
    path p;
    (void)snprintf(p.text, sizeof p.text, "%d%s", gettid(), extension);
    (void)unlink(p.text);
    return p;
}

static double array_file(const char *extension) {
    RF_SCOPE;
    path file = own_file(extension);
    TRY(rf_save(file.text, rf_from((uint8_t[]){1, 2, 3, 4}, RF_U8, RF_SHAPE(2, 2))));
    return digits(rf_load(file.text));
}

static double table_file(const char *extension) {
    RF_SCOPE;
    path file = own_file(extension);
    rf_table table = table_of("x", VECTOR(1, 2));
    rf_array codes = rf_from((int32_t[]){0, 1}, RF_I32, RF_SHAPE(2));
    TRY(rf_table_set_text(table, "kind", codes, RF_NAMES("a", "b")));
    TRY(rf_table_set_metadata(table, "note", "kept"));
    TRY(rf_table_save(file.text, table));
    table = rf_table_load(file.text);
    TRY(rf_status_of(table));
    bool lost_note = !strcmp(extension, ".safetensors") && !rf_table_metadata(table, "note");
    return digits(rf_table_get(table, "x")) + 100 * rf_table_label_count(table, "kind") + lost_note;
}

static double npy(void) { return array_file(".npy"); }
static double gzip(void) { return array_file(".npy.gz"); }
static double png(void) { return array_file(".png"); }
static double csv(void) { return table_file(".csv"); }
static double npz(void) { return table_file(".npz"); }
static double safetensors(void) { return table_file(".safetensors"); }

static double idx(void) {
    RF_SCOPE;
    path file = own_file(".idx");
    int out = creat(file.text, 0600);
    if (write(out, "\0\0\x08\x01\0\0\0\x02\x01\x02", 10) != 10 || close(out) != 0) return 0;
    return digits(rf_load(file.text));
}

static double mtx(void) {
    RF_SCOPE;
    path file = own_file(".mtx");
    TRY(rf_sparse_save(file.text, diagonal()));
    return digits(rf_sparse_triplets(rf_sparse_load(file.text)).values);
}

// ---- Networks

static rf_status descend(rf_optimizer sgd, rf_table parameters) {
    RF_SCOPE;
    rf_status status = rf_watch_all(parameters);
    if (status != RF_OK) return status;
    rf_array sum = rf_add(rf_table_get(parameters, "a"), rf_table_get(parameters, "b"));
    return rf_step(sgd, parameters, sum);
}

// A step or a load that fails is tried again, which must not count twice.
static double training(void) {
    RF_SCOPE;
    path file = own_file(".safetensors");
    rf_table parameters = table_of("a", VECTOR(9));
    TRY(rf_table_set(parameters, "b", rf_from((float[]){8}, RF_F32, RF_SHAPE(1))));
    rf_optimizer sgd = rf_sgd((rf_sgd_options){.rate = 1, .momentum = 0.5});
    TRY(rf_status_of(sgd));
    if (descend(sgd, parameters) != RF_OK) TRY(descend(sgd, parameters));
    TRY(rf_training_save(file.text, sgd, parameters, NULL));
    if (descend(sgd, parameters) != RF_OK) TRY(descend(sgd, parameters));
    double a = rf_item(rf_table_get(parameters, "a"));
    if (rf_training_load(file.text, sgd, parameters, NULL) != RF_OK)
        TRY(rf_training_load(file.text, sgd, parameters, NULL));
    TRY(descend(sgd, parameters));
    return 100 * a + rf_item(rf_table_get(parameters, "b"));
}

// The two logits are equal, whatever the weights.
static double network(void) {
    RF_SCOPE;
    rf_rng rng = {.seed = 1};
    rf_layer model = RF_CHAIN(rf_conv_layer(1, 1, RF_SHAPE(2), NULL, (rf_conv_options){0}),
                              rf_max_pool_layer(RF_SHAPE(2), (rf_pool_options){0}), rf_flatten());
    rf_table parameters = rf_init(model, &rng, RF_F64);
    TRY(rf_watch_all(parameters));
    rf_array logits = rf_forward(model, parameters, ARRAY(RF_SHAPE(1, 1, 5), 1, 1, 1, 1, 1));
    rf_array loss = rf_cross_entropy(logits, INDICES(1));
    TRY(rf_step(rf_adam((rf_adam_options){0}), parameters, loss));
    return exp(rf_item(loss));
}

// ---- Measurements

static bool has_words(char *text, const char *words) {
    bool has = text && strstr(text, words);
    free(text);
    return has;
}

// Saves it, and gives its count of kernels as loaded again.
static double kernels_in(const rf_profile *profile) {
    path file = own_file(".json");
    char *json = profile ? rf_profile_format(profile, "json") : NULL;
    if (!json) return NAN;
    int out = creat(file.text, 0600);
    bool is_saved = write(out, json, strlen(json)) > 0 && close(out) == 0;
    free(json);
    rf_profile *loaded = is_saved ? rf_profile_load(file.text) : NULL;
    double count = loaded ? 0 : NAN;
    for (int i = 0; loaded && i < loaded->row_count; i++)
        if (!strcmp(loaded->rows[i].kind, "kernel")) count += (double)loaded->rows[i].calls;
    rf_profile_free(loaded);
    return count;
}

static double profile(void) {
    TRY(rf_profile_begin());
    double sum = one_sum() + map();
    rf_profile *taken = rf_profile_end();
    double kernels = kernels_in(taken);
    bool is_shown = taken && has_words(rf_profile_format(taken, "text"), "kernel") &&
                    has_words(rf_profile_format(taken, "trace"), "traceEvents") &&
                    rf_report_save(own_file(".html").text, (rf_report){.profile = taken}) == RF_OK;
    rf_profile_free(taken);
    return is_shown ? 100 * kernels + sum : NAN;
}

#define SCENARIO(name, expected) \
    { #name, name, expected, false }
const scenario scenarios[] = {
    SCENARIO(one_sum, 2),
    SCENARIO(arrays, 64),
    SCENARIO(map, 29),
    SCENARIO(call, 56),
    SCENARIO(launch, 9410),
    SCENARIO(streams, 2),
    SCENARIO(dlpack, 1234),
    SCENARIO(ranks, 435),
    SCENARIO(gradients, 42 + 601200),
    SCENARIO(kernel_gradients, 440),
    SCENARIO(products, 13),
    SCENARIO(factorisations, 1312),
    SCENARIO(transforms, 1234),
    SCENARIO(sorts, 136),
    SCENARIO(draws, 1),
    SCENARIO(sparse, 35),
    SCENARIO(ode, 15),
    SCENARIO(ensemble, 15),
    SCENARIO(tables, 25),
    SCENARIO(npy, 1234),
    SCENARIO(gzip, 1234),
    SCENARIO(png, 1234),
    SCENARIO(csv, 212),
    SCENARIO(npz, 212),
    SCENARIO(safetensors, 212),
    SCENARIO(idx, 12),
    SCENARIO(mtx, 24),
    SCENARIO(training, 655.5),
    SCENARIO(network, 2),
    {"profile", profile, 231, .runs_alone = true},
};
const int scenario_count = sizeof scenarios / sizeof *scenarios;

const scenario *scenario_named(const char *name) {
    for (int i = 0; i < scenario_count; i++)
        if (!strcmp(scenarios[i].name, name)) return &scenarios[i];
    abort();
}

bool is_right(const scenario *s, double result) {
    return fabs(result - s->expected) <= 1e-9 * s->expected;
}
