// Products by cuBLASLt. It is column-major, so it is asked for c' = b' a'.
//
// Describing a product and choosing its algorithm take far longer than starting it, so both are
// kept. The choice depends on shapes, types and alignment alone, and so do the bits of the result.
// Large products of integers, whose bits depend on nothing, choose by measurement instead.
#include "device/blas.h"

#include <complex.h>
#include <stdlib.h>

#include "base/dict.h"
#include "base/dtype.h"
#include "device/cuda/blas_functions.h"
#include "device/cuda/gpu.h"

enum { MOST_WORKSPACE = 32 << 20, WORKSPACE_ALIGNMENT = 256, MOST_PLANS = 4096 };
enum { CANDIDATES = 8, TRIALS_EACH = 2 };
static const double worth_trials = 0x1p36; // Multiplications.

static struct { RF_CUBLAS_FUNCTIONS(RF_LIBRARY_POINTER) } lt;

static rf_vendor library = {
    .name = "cuBLAS",
    .files = (const char *const[]){"libcublasLt.so.13", "libcublasLt.so.12", NULL},
    .functions = RF_LIBRARY_NAMES(RF_CUBLAS_FUNCTIONS),
    .table = &lt,
    .remedy = "sudo apt-get install libcublas-13-0"};

static rf_status check(cublasStatus_t status, const char *function) {
    if (status == CUBLAS_STATUS_SUCCESS) return RF_OK;
    return rf_fail(status == CUBLAS_STATUS_ALLOC_FAILED ? RF_ERR_MEMORY : RF_ERR_DEVICE,
                   "%s failed: %s", function, lt.cublasLtGetStatusString(status));
}
#define LT(function, ...) check(lt.cublasLt##function(__VA_ARGS__), "cublasLt" #function)
#define SET(kind, object, attribute, type, value) \
    LT(kind##SetAttribute, object, CUBLASLT_##attribute, &(type){value}, sizeof(type))

static const int32_t i_one = 1;
static const float complex c_one = 1;                         // Its first part serves as a real 1.
static const _Alignas(16) double complex z_one = 1, zero = 0; // As cuDoubleComplex is.

static const struct {
    cudaDataType data, scale;
    cublasComputeType_t compute;
    const void *one;
} types[RF_DTYPE_END] = {
    [RF_I8] = {CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, &i_one},
    [RF_I32] = {.data = CUDA_R_32I},
    [RF_F16] = {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, &c_one},
    [RF_BF16] = {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, &c_one},
    [RF_F32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, &c_one},
    [RF_F64] = {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, &z_one},
    [RF_C64] = {CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F, &c_one},
    [RF_C128] = {CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F, &z_one},
};

static bool takes(rf_dtype type) { return types[type].one; }

// Its gelu is good to about 1e-5, and with any epilogue float64 takes twice as long.
static bool applies(rf_dtype type, rf_activation activation) {
    return rf_is_half(type) || (type == RF_F32 && activation != RF_GELU);
}

// Tensor cores read 16 bytes at a time. Plain float32 does not use them.
static int group(rf_dtype type, bool tf32) {
    bool uses_tensor_cores = type == RF_F32 ? tf32 : !rf_is_complex(type);
    return uses_tensor_cores ? 16 / (int)rf_dtype_size(type) : 1;
}

// Otherwise int8 is ten times slower, if it works at all.
static bool suits_tensor_cores(const rf_gemm *g) {
    uintptr_t starts =
        (uintptr_t)rf_span_pointer(g->a.first) | (uintptr_t)rf_span_pointer(g->b.first);
    int64_t distances = g->n | g->k | g->a.leading | g->a.apart | g->b.leading | g->b.apart;
    return !g->a.transposed && g->b.transposed &&
           (starts | (uintptr_t)distances) % (uintptr_t)group(RF_I8, false) == 0;
}

// ---- Plans

typedef cublasLtMatmulHeuristicResult_t candidate;

// The library's favourites, which the first calls run in turn. So choosing takes no extra work.
typedef struct {
    candidate candidates[CANDIDATES];
    double seconds[CANDIDATES]; // The least so far, or 0.
    int started;
    void *events[2]; // Around the latest.
} trials;

typedef struct {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    candidate choice;
    int found;
    trials *trials; // Or NULL.
} plan;

// A GPU's.
typedef struct rf_cublas_state {
    cublasLtHandle_t handle;
    cublasLtMatmulPreference_t preference;
    rf_arena arena;
    rf_dict plans;
} state;

// No more than every buffer has, so that it does not matter where the pool put them.
static uint32_t alignment_of(rf_span span) {
    if (!span.buffer) return 0;
    return 1U << __builtin_ctzll((uintptr_t)rf_span_pointer(span) | RF_BUFFER_ALIGNMENT);
}

static rf_status describe_matrices(rf_dtype type, const rf_matrices *x, int64_t batch, int64_t rows,
                                   int64_t columns, cublasLtMatrixLayout_t *out) {
    RF_TRY(LT(MatrixLayoutCreate, out, types[type].data, x->transposed ? rows : columns,
              x->transposed ? columns : rows, x->leading));
    RF_TRY(SET(MatrixLayout, *out, MATRIX_LAYOUT_BATCH_COUNT, int32_t, (int32_t)batch));
    return SET(MatrixLayout, *out, MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, x->apart);
}

static rf_status point_at_bias(const plan *p, const rf_gemm *g) {
    if (!g->bias.buffer) return RF_OK;
    return SET(MatmulDesc, p->operation, MATMUL_DESC_BIAS_POINTER, void *,
               rf_span_pointer(g->bias));
}

static uint32_t epilogue_of(const rf_gemm *g) {
    static const uint32_t activations[] = {
        [RF_RELU] = CUBLASLT_EPILOGUE_RELU, [RF_GELU] = CUBLASLT_EPILOGUE_GELU};
    uint32_t steps = activations[g->activation] | (g->bias.buffer ? CUBLASLT_EPILOGUE_BIAS : 0);
    return steps ? steps : CUBLASLT_EPILOGUE_DEFAULT;
}

static rf_status describe(const rf_gemm *g, plan *p) {
    rf_matrices c = {.leading = g->n, .apart = g->batch > 1 ? g->m * g->n : 0};
    if (g->c_leading) c = (rf_matrices){.leading = g->c_leading, .apart = g->c_apart};
    RF_TRY(describe_matrices(g->type, &g->a, g->batch, g->m, g->k, &p->a));
    RF_TRY(describe_matrices(g->type, &g->b, g->batch, g->k, g->n, &p->b));
    RF_TRY(describe_matrices(rf_product_type(g->type), &c, g->batch, g->m, g->n, &p->c));
    RF_TRY(LT(MatmulDescCreate, &p->operation,
              g->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : types[g->type].compute,
              types[g->type].scale));
    RF_TRY(SET(MatmulDesc, p->operation, MATMUL_DESC_TRANSA, int32_t,
               g->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N));
    RF_TRY(SET(MatmulDesc, p->operation, MATMUL_DESC_TRANSB, int32_t,
               g->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N));
    RF_TRY(SET(MatmulDesc, p->operation, MATMUL_DESC_EPILOGUE, uint32_t, epilogue_of(g)));
    return point_at_bias(p, g);
}

// Tiles are numbered by their area. The first favourite may have one so small as to be a sixth
// slower, though larger ones would also fill the GPU.
static bool prefers_large_tiles(const rf_device *device, const rf_gemm *g) {
    enum { TILE = 64 * 64, WAVES = 4 };
    return g->type == RF_F64 && g->m >= 64 && g->n >= 64 &&
           g->batch * g->m * g->n >= (int64_t)TILE * WAVES * device->target.units;
}

// Or 0, if the library will not say.
static int32_t setting_of(const candidate *c, cublasLtMatmulAlgoConfigAttributes_t name) {
    int32_t value = 0;
    (void)lt.cublasLtMatmulAlgoConfigGetAttribute(&c->algo, name, &value, sizeof value, NULL);
    return value;
}

static candidate first_with_large_tile(const candidate *listed, int count) {
    for (int i = 0; i < count; i++)
        if (setting_of(&listed[i], CUBLASLT_ALGO_CONFIG_TILE_ID) >= CUBLASLT_MATMUL_TILE_64x64)
            return listed[i];
    return listed[0];
}

// Only those of the favourite's family. The others are for older GPUs, and take three times as
// long.
static int worth_trying(const candidate *listed, int count, candidate *out) {
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (setting_of(&listed[i], CUBLASLT_ALGO_CONFIG_ID) ==
            setting_of(listed, CUBLASLT_ALGO_CONFIG_ID))
            out[kept++] = listed[i];
    return kept;
}

static rf_status choose(const rf_gpu *gpu, const rf_gemm *g, plan *p) {
    const state *s = gpu->cublas;
#define PREFER(attribute, type, value) \
    RF_TRY(SET(MatmulPreference, s->preference, MATMUL_PREF_##attribute, type, value))
    PREFER(MAX_WORKSPACE_BYTES, uint64_t, MOST_WORKSPACE);
    // The other schemes add the pieces of a split sum in the result's type.
    PREFER(REDUCTION_SCHEME_MASK, uint32_t,
           rf_is_half(g->type) ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                               : CUBLASLT_REDUCTION_SCHEME_MASK);
    PREFER(MIN_ALIGNMENT_A_BYTES, uint32_t, alignment_of(g->b.first));
    PREFER(MIN_ALIGNMENT_B_BYTES, uint32_t, alignment_of(g->a.first));
    PREFER(MIN_ALIGNMENT_C_BYTES, uint32_t, alignment_of(g->c));
    PREFER(MIN_ALIGNMENT_D_BYTES, uint32_t, alignment_of(g->c));
    candidate listed[CANDIDATES];
    bool wants_large = prefers_large_tiles(&gpu->common, g);
    cublasStatus_t status = lt.cublasLtMatmulAlgoGetHeuristic(
        s->handle, p->operation, p->b, p->a, p->c, p->c, s->preference,
        p->trials || wants_large ? CANDIDATES : 1, listed, &p->found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED)
        p->found = 0;
    else
        RF_TRY(check(status, "cublasLtMatmulAlgoGetHeuristic"));
    if (p->found) p->choice = wants_large ? first_with_large_tile(listed, p->found) : listed[0];
    if (p->trials) p->found = worth_trying(listed, p->found, p->trials->candidates);
    return RF_OK;
}

static void end_trials(rf_device *device, plan *p) {
    for (int i = 0; p->trials && i < RF_LEN(p->trials->events); i++)
        if (p->trials->events[i]) rf_cuda_streams.free_event(device, p->trials->events[i]);
    p->trials = NULL;
}

static void destroy(rf_device *device, plan *p) {
    end_trials(device, p);
    if (p->operation) (void)lt.cublasLtMatmulDescDestroy(p->operation);
    const cublasLtMatrixLayout_t layouts[] = {p->a, p->b, p->c};
    for (int i = 0; i < RF_LEN(layouts); i++)
        if (layouts[i]) (void)lt.cublasLtMatrixLayoutDestroy(layouts[i]);
}

static void forget_plans(rf_device *device, state *s) {
    for (size_t i = 0; i < s->plans.room; i++)
        if (s->plans.entries[i].key) destroy(device, s->plans.entries[i].value);
    rf_arena_free(&s->arena);
    s->plans = (rf_dict){0};
}

typedef struct {
    rf_gpu *gpu;
    const rf_gemm *gemm;
    int64_t key[19];
    plan draft, *kept;
} request;

static void make_plan(void *context) {
    request *r = context;
    state *s = r->gpu->cublas;
    const rf_gemm *g = r->gemm;
    plan *p = &r->draft;
    if (s->plans.count >= MOST_PLANS) forget_plans(&r->gpu->common, s);
    if (g->type == RF_I8 && (double)(g->batch * g->m * g->n) * (double)g->k >= worth_trials)
        p->trials = RF_NEW(&s->arena, trials, 1);
    for (int i = 0; p->trials && i < RF_LEN(p->trials->events); i++)
        rf_must(rf_cuda_streams.new_event(&r->gpu->common, true, &p->trials->events[i]));
    rf_must(describe(g, p));
    rf_must(choose(r->gpu, g, p));
    r->kept = rf_clone(&s->arena, &r->draft, 1, sizeof r->draft);
    rf_dict_set(&s->plans, &s->arena, r->key, sizeof r->key, r->kept);
}

static rf_status open_state(rf_gpu *gpu) {
    if (!gpu->cublas && !(gpu->cublas = calloc(1, sizeof(state)))) return rf_out_of_memory();
    state *s = gpu->cublas;
    if (!s->handle) RF_TRY(LT(Create, &s->handle));
    return s->preference ? RF_OK : LT(MatmulPreferenceCreate, &s->preference);
}

static rf_status plan_for(rf_gpu *gpu, const rf_gemm *g, plan **out) {
    RF_TRY(open_state(gpu));
#define LAYOUT(x) (x).transposed, (x).leading, (x).apart, alignment_of((x).first)
    request r = {.gpu = gpu,
                 .gemm = g,
                 .key = {g->type, g->batch, g->m, g->n, g->k, LAYOUT(g->a), LAYOUT(g->b),
                         g->c_leading, g->c_apart, alignment_of(g->c), alignment_of(g->bias),
                         g->activation, g->tf32}};
    r.kept = rf_dict_get(&gpu->cublas->plans, r.key, sizeof r.key);
    rf_status status = r.kept ? RF_OK : rf_attempt(make_plan, &r);
    if (status != RF_OK) destroy(&gpu->common, &r.draft);
    *out = r.kept;
    return status;
}

// ---- Running

// Waits for the last trial, and makes the choice the next candidate or, in the end, the fastest.
static rf_status next_trial(rf_device *device, plan *p) {
    trials *t = p->trials;
    if (t->started) {
        double seconds, *least = &t->seconds[(t->started - 1) % p->found];
        RF_TRY(rf_cuda_streams.wait_for_event(device, t->events[1]));
        RF_TRY(rf_cuda_streams.seconds(device, t->events[0], t->events[1], &seconds));
        if (*least == 0 || seconds < *least) *least = seconds;
    }
    int chosen = t->started % p->found;
    if (t->started == TRIALS_EACH * p->found) {
        for (int i = 1; i < p->found; i++)
            if (t->seconds[i] < t->seconds[chosen]) chosen = i;
        end_trials(device, p);
    }
    p->choice = t->candidates[chosen];
    return RF_OK;
}

typedef struct {
    rf_gpu *gpu;
    plan *plan;
    const rf_gemm *gemm;
    void *workspace;
} launch;

static rf_status start(void *stream, void *context) {
    const launch *l = context;
    const plan *p = l->plan;
    const rf_gemm *g = l->gemm;
    void *c = rf_span_pointer(g->c);
    RF_TRY(point_at_bias(p, g));
    return LT(Matmul, l->gpu->cublas->handle, p->operation, types[g->type].one,
              rf_span_pointer(g->b.first), p->b, rf_span_pointer(g->a.first), p->a, &zero, c, p->c,
              c, p->c, &p->choice.algo, l->workspace, p->choice.workspaceSize, stream);
}

static rf_status start_trial(void *stream, void *context) {
    const launch *l = context;
    trials *t = l->plan->trials;
    RF_TRY(rf_cuda_streams.record(&l->gpu->common, t->events[0], stream));
    RF_TRY(start(stream, context));
    RF_TRY(rf_cuda_streams.record(&l->gpu->common, t->events[1], stream));
    t->started++;
    return RF_OK;
}

static rf_status multiply(rf_device *device, const rf_gemm *g, bool *started) {
    if ((g->batch | g->m | g->n | g->k | g->a.leading | g->b.leading | g->c_leading) > INT32_MAX ||
        (g->type == RF_I8 && !suits_tensor_cores(g)))
        return RF_OK;
    RF_BIND(device);
    launch l = {.gpu = (rf_gpu *)device, .gemm = g};
    RF_TRY(plan_for(l.gpu, g, &l.plan));
    if (!l.plan->found) return RF_OK;
    if (l.plan->trials) RF_TRY(next_trial(device, l.plan));

    rf_span workspace = {0};
    int64_t bytes = (int64_t)l.plan->choice.workspaceSize;
    if (bytes) {
        RF_TRY(rf_buffer_new(device, bytes + WORKSPACE_ALIGNMENT, false, &workspace.buffer));
        workspace.offset = (int64_t)(-workspace.buffer->address % WORKSPACE_ALIGNMENT);
        l.workspace = rf_span_pointer(workspace);
    }
    *started = true;
    rf_status status =
        rf_gemm_run("matmul (cuBLASLt)", g, workspace, l.plan->trials ? start_trial : start, &l);
    rf_buffer_release(workspace.buffer);
    return status;
}

const rf_blas rf_cublas = {&library, takes, applies, multiply, group};
