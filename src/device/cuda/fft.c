// Transforms by cuFFT. A plan has up to three axes and one for its batch; any others of the batch
// take a call for each position. Workspaces come from the pool, so any queue can use any plan.
#include "device/cuda/fft.h"

#include "device/cuda/gpu.h"
#include "device/fft.h"
#include "device/pool.h"

enum {
    MOST_AXES = 3,
    FEW_CALLS = 4,
    POINTS_WORTH_A_CALL = 1 << 18,
    WORKSPACE_ALIGNMENT = 256,
};

#define ENUMERATOR(name, value) name = (value),
typedef enum { RF_CUFFT_CONSTANTS(ENUMERATOR) } cufftResult, cufftType;
typedef int cufftHandle;

static struct { RF_CUFFT_FUNCTIONS(RF_LIBRARY_POINTER) } cufft;

static rf_vendor library = {.name = "cuFFT",
                            .files =
                                (const char *const[]){"libcufft.so.12", "libcufft.so.11", NULL},
                            .functions = RF_LIBRARY_NAMES(RF_CUFFT_FUNCTIONS),
                            .table = &cufft,
                            .remedy = "sudo apt-get install libcufft-13-0"};

static rf_vendor *vendor(rf_dtype part) {
    (void)part;
    return &library;
}

#define CUFFT(function, ...) check(cufft.function(__VA_ARGS__), #function)
static rf_status check(cufftResult result, const char *function) {
    if (result == CUFFT_SUCCESS) return RF_OK;
    if (result == CUFFT_ALLOC_FAILED)
        return rf_fail(RF_ERR_MEMORY, "the GPU has no room for cuFFT's plan");
    return rf_fail(RF_ERR_DEVICE, "%s failed with error %d; RAFTER_WITHOUT=cufft does without it",
                   function, (int)result);
}

// ---- Layouts

// One side of a plan, as cuFFT describes it: an array that lies in the corner of a larger one.
typedef struct {
    long long extents[MOST_AXES], stride, distance;
    bool is_valid, is_dense;
} embedding;

static embedding embed(const rf_fft_layout *plan, bool is_input) {
    int rank = (int)plan->axes.count;
    bool is_halved = plan->kind == (is_input ? RF_FFT_TO_REAL : RF_FFT_FROM_REAL);
    long long strides[MOST_AXES] = {0}, size = 1;
    embedding e = {.is_valid = true, .is_dense = true};
    for (int a = rank - 1; a >= 0; size *= e.extents[a--]) {
        rf_fft_axis axis = plan->axes.at[a];
        e.extents[a] = is_halved && a == rank - 1 ? axis.n / 2 + 1 : axis.n;
        strides[a] = is_input ? axis.in : axis.out;
        e.is_dense &= strides[a] == size;
        if (strides[a] <= 0) return (embedding){0};
    }
    for (int a = 1; a < rank; a++) {
        e.is_valid &=
            strides[a - 1] % strides[a] == 0 && strides[a - 1] / strides[a] >= e.extents[a];
        e.extents[a] = strides[a - 1] / strides[a];
    }
    e.stride = strides[rank - 1];
    e.distance = !plan->batch.count ? size
                 : is_input         ? plan->batch.at[0].in
                                    : plan->batch.at[0].out;
    e.is_valid &= e.distance > 0;
    e.is_dense &= e.distance == size;
    return e;
}

// The longest axis of the batch goes to the plan.
static rf_fft_layout plan_of(const rf_fft_layout *layout, rf_fft_axes *calls) {
    rf_fft_layout plan = *layout;
    *calls = layout->batch;
    int longest = 0;
    for (int a = 1; a < calls->count; a++)
        if (calls->at[a].n >= calls->at[longest].n) longest = a;
    if (calls->count) plan.batch = (rf_fft_axes){1, {rf_fft_remove_axis(calls, longest)}};
    return plan;
}

// Real numbers must start where a complex one could.
static bool is_aligned(const rf_fft_layout *layout, const rf_fft_axes *calls, rf_span in) {
    int64_t bytes = in.offset | (int64_t)in.buffer->address;
    for (int a = 0; a < calls->count; a++)
        bytes |=
            calls->at[a].in * rf_fft_in_size(layout) | calls->at[a].out * rf_fft_out_size(layout);
    return bytes % (2 * (int64_t)rf_dtype_size(layout->part)) == 0;
}

static bool accepts(const rf_fft_layout *layout, rf_span in) {
    if (layout->axes.count > MOST_AXES) return false;
    rf_fft_axes calls;
    rf_fft_layout plan = plan_of(layout, &calls);
    int64_t points = rf_fft_points(&plan.axes) * rf_fft_points(&plan.batch);
    return embed(&plan, true).is_valid && embed(&plan, false).is_valid &&
           is_aligned(layout, &calls, in) &&
           (rf_fft_points(&calls) <= FEW_CALLS || points >= POINTS_WORTH_A_CALL);
}

// ---- Plans

static rf_status configure(rf_fft_plan *plan) {
    static const cufftType types[][2] = {[RF_FFT_FORWARD] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [RF_FFT_BACKWARD] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [RF_FFT_FROM_REAL] = {CUFFT_R2C, CUFFT_D2Z},
                                         [RF_FFT_TO_REAL] = {CUFFT_C2R, CUFFT_Z2D}};
    const rf_fft_layout *l = &plan->key.layout;
    long long n[MOST_AXES];
    for (int a = 0; a < l->axes.count; a++) n[a] = l->axes.at[a].n;
    embedding in = embed(l, true), out = embed(l, false);
    bool is_dense = in.is_dense && out.is_dense;
    size_t bytes = 0;
    RF_TRY(CUFFT(cufftSetAutoAllocation, plan->handle.number, 0));
    RF_TRY(CUFFT(cufftMakePlanMany64, plan->handle.number, (int)l->axes.count, n,
                 is_dense ? NULL : in.extents, in.stride, in.distance,
                 is_dense ? NULL : out.extents, out.stride, out.distance,
                 types[l->kind][l->part == RF_F64], rf_fft_points(&l->batch), &bytes));
    plan->workspace_bytes = (int64_t)bytes;
    return RF_OK;
}

static rf_status make_plan(rf_fft_plan *plan, void *context) {
    (void)context;
    RF_BIND(plan->key.device);
    RF_TRY(CUFFT(cufftCreate, &plan->handle.number));
    rf_status status = configure(plan);
    if (status != RF_OK) (void)cufft.cufftDestroy(plan->handle.number);
    return status;
}

// Queued work may still be reading the plan's tables.
static void destroy_plan(const rf_fft_plan *plan) {
    if (!rf_push_context_quietly(plan->key.device)) return;
    (void)rf_cuda.cuCtxSynchronize();
    (void)cufft.cufftDestroy(plan->handle.number);
    rf_pop_context(NULL);
}

static rf_fft_plans plans = {.make = make_plan, .destroy = destroy_plan};

// ---- Running

typedef struct {
    const rf_fft_layout *layout;
    rf_span in, out;
    rf_fft_axes calls;
    const rf_fft_plan *plan;
    rf_buffer *workspace;
} job;

static rf_status start(void *stream, void *context) {
    const job *j = context;
    cufftHandle handle = j->plan->handle.number;
    bool is_forward = j->layout->kind == RF_FFT_FORWARD || j->layout->kind == RF_FFT_FROM_REAL;
    RF_BIND(j->out.buffer->device);
    RF_TRY(CUFFT(cufftSetStream, handle, stream));
    if (j->workspace) {
        rf_span aligned = {j->workspace, (int64_t)(-j->workspace->address % WORKSPACE_ALIGNMENT)};
        RF_TRY(CUFFT(cufftSetWorkArea, handle, rf_span_pointer(aligned)));
    }
    for (int64_t i = 0, count = rf_fft_points(&j->calls); i < count; i++) {
        rf_fft_axis offsets = rf_fft_offsets(j->layout, &j->calls, i);
        RF_TRY(CUFFT(cufftXtExec, handle, (char *)rf_span_pointer(j->in) + offsets.in,
                     (char *)rf_span_pointer(j->out) + offsets.out,
                     is_forward ? CUFFT_FORWARD : CUFFT_INVERSE));
    }
    return RF_OK;
}

static rf_status run(const rf_fft_layout *layout, rf_span in, rf_span out) {
    rf_device *device = out.buffer->device;
    job j = {.layout = layout, .in = in, .out = out};
    rf_fft_key key = {.device = device, .layout = plan_of(layout, &j.calls)};
    if (layout->kind == RF_FFT_BACKWARD) key.layout.kind = RF_FFT_FORWARD; // One plan does both.
    rf_status status;
    do status = rf_fft_plan_for(&plans, &key, NULL, &j.plan);
    while (rf_pool_make_room(device, status));
    RF_TRY(status);
    if (j.plan->workspace_bytes)
        RF_TRY(rf_buffer_new(device, j.plan->workspace_bytes + WORKSPACE_ALIGNMENT, false,
                             &j.workspace));
    status = rf_fft_start("FFT (cuFFT)", layout, in, out, j.workspace, start, &j);
    rf_buffer_release(j.workspace);
    return status;
}

const rf_fft_library rf_cufft = {.vendor = vendor, .accepts = accepts, .run = run};
