// Describing a graph and choosing its engine take milliseconds, so the plan is kept. The choice is
// the library's first guess and never a measurement, so that the bits are the same in every run.
#include "device/cuda/dnn_graph.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/dict.h"
#include "device/cuda/gpu.h"

enum { MOST_DESCRIPTORS = 256, MOST_OPERATIONS = 32, MOST_BINDINGS = 16, MOST_NOTES = 32 };
enum { CANDIDATES = 48, WORKSPACE_ALIGNMENT = 256, MOST_PLANS = 1024 };

static struct { RF_CUDNN_FUNCTIONS(RF_LIBRARY_POINTER) } dnn;

rf_vendor rf_cudnn_library = {.name = "cuDNN",
                              .files = (const char *const[]){"libcudnn.so.9", NULL},
                              .functions = RF_LIBRARY_NAMES(RF_CUDNN_FUNCTIONS),
                              .table = &dnn,
                              .remedy = "sudo apt-get install libcudnn9-cuda-13"};

static rf_status check(cudnnStatus_t status, const char *what) {
    if (status == CUDNN_STATUS_SUCCESS) return RF_OK;
    bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    return rf_fail(is_full ? RF_ERR_MEMORY : RF_ERR_DEVICE,
                   "%s failed: %s; RAFTER_WITHOUT=cudnn does without that library", what,
                   dnn.cudnnGetErrorString(status));
}

// ---- Describing

// What is given to the library with each run.
typedef struct {
    int count;
    int64_t ids[MOST_BINDINGS];
    int uses[MOST_BINDINGS]; // Or BY_VALUE.
    float values[MOST_BINDINGS];
} bindings;
enum { BY_VALUE = RF_CUDNN_VIRTUAL - 1 };

struct rf_cudnn_graph {
    cudnnHandle_t handle;
    bool refused;
    int descriptor_count, operation_count;
    void *descriptors[MOST_DESCRIPTORS], *operations[MOST_OPERATIONS];
    bindings bound;
};

// The caller destroys *out, unless it is NULL, even on failure.
static cudnnStatus_t make(int kind, int count, const rf_cudnn_attribute *list, void **out) {
    *out = NULL;
    cudnnStatus_t status = dnn.cudnnBackendCreateDescriptor(kind, out);
    for (const rf_cudnn_attribute *a = list; a < list + count && !status; a++)
        if (a->count)
            status = dnn.cudnnBackendSetAttribute(*out, a->name, a->type, a->count, a->values);
    return status || !count ? status : dnn.cudnnBackendFinalize(*out);
}

static void destroy(void *descriptor) {
    if (descriptor) (void)dnn.cudnnBackendDestroyDescriptor(descriptor);
}

// How many values it gave.
static int64_t get(void *descriptor, int name, int type, int64_t room, void *values) {
    int64_t count = 0;
    if (dnn.cudnnBackendGetAttribute(descriptor, name, type, room, &count, values)) return -1;
    return count < room ? count : room;
}

void *rf_cudnn_describe(rf_cudnn_graph *g, int kind, int count, const rf_cudnn_attribute *list) {
    if (g->refused) return NULL;
    assert(g->descriptor_count < MOST_DESCRIPTORS);
    void **descriptor = &g->descriptors[g->descriptor_count++];
    g->refused = make(kind, count, list, descriptor) != CUDNN_STATUS_SUCCESS;
    return *descriptor;
}

void rf_cudnn_append(rf_cudnn_graph *g, int kind, int count, const rf_cudnn_attribute *list) {
    assert(g->operation_count < MOST_OPERATIONS);
    g->operations[g->operation_count++] = rf_cudnn_describe(g, kind, count, list);
}

static int data_type(rf_dtype type) {
    static const int types[] = {
        [RF_BOOL] = CUDNN_DATA_BOOLEAN,  [RF_I32] = CUDNN_DATA_INT32, [RF_F16] = CUDNN_DATA_HALF,
        [RF_BF16] = CUDNN_DATA_BFLOAT16, [RF_F32] = CUDNN_DATA_FLOAT, [RF_F64] = CUDNN_DATA_DOUBLE};
    return types[type];
}

rf_cudnn_tensor rf_cudnn_place(rf_cudnn_graph *g, int use, rf_cudnn_tensor t) {
    if (!t.stride[3]) {
        t.stride[3] = 1;
        for (int a = 2; a >= 0; a--) t.stride[a] = t.stride[a + 1] * t.dim[a + 1];
    }
    int64_t id = g->descriptor_count + 1;
    if (use != RF_CUDNN_VIRTUAL) {
        assert(g->bound.count < MOST_BINDINGS);
        g->bound.ids[g->bound.count] = id;
        g->bound.uses[g->bound.count++] = use;
    }
    t.descriptor = rf_cudnn_describe(
        g, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
        RF_WITH(RF_ATTRIBUTE(TENSOR_DATA_TYPE, DATA_TYPE, int, data_type(t.type)),
                RF_ATTRIBUTES(TENSOR_DIMENSIONS, INT64, 4, t.dim),
                RF_ATTRIBUTES(TENSOR_STRIDES, INT64, 4, t.stride),
                RF_ATTRIBUTES(TENSOR_UNIQUE_ID, INT64, 1, &id),
                RF_ATTRIBUTE(TENSOR_BYTE_ALIGNMENT, INT64, int64_t, RF_DNN_ALIGNMENT),
                RF_ATTRIBUTE(TENSOR_IS_VIRTUAL, BOOLEAN, bool, use == RF_CUDNN_VIRTUAL),
                RF_ATTRIBUTE(TENSOR_IS_BY_VALUE, BOOLEAN, bool, use == BY_VALUE)));
    return t;
}

rf_cudnn_tensor rf_cudnn_constant(rf_cudnn_graph *g, float value) {
    g->bound.values[g->bound.count] = value;
    return rf_cudnn_place(g, BY_VALUE, (rf_cudnn_tensor){.type = RF_F32, .dim = {1, 1, 1, 1}});
}

// ---- Choosing

typedef struct {
    void *execution; // NULL if no engine suits.
    int64_t workspace;
    bindings bound;
} plan;

// A GPU's.
typedef struct rf_cudnn_state {
    cudnnHandle_t handle;
    rf_arena arena;
    rf_dict plans;
} state;

// The engine's number, or -1 if it is barred.
static int64_t number_if_allowed(void *configuration, unsigned barred) {
    void *engine;
    int notes[MOST_NOTES];
    int64_t count = -1, number = -1;
    if (make(CUDNN_BACKEND_ENGINE_DESCRIPTOR, 0, NULL, &engine) == CUDNN_STATUS_SUCCESS &&
        get(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine) >
            0)
        count = get(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, MOST_NOTES,
                    notes);
    if (count >= 0) (void)get(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &number);
    destroy(engine);
    for (int i = 0; i < count; i++)
        if (notes[i] < MOST_NOTES && barred >> notes[i] & 1) return -1;
    return number;
}

// Only now does the library check that the engine can run the graph.
static void try_engine(const rf_cudnn_graph *g, void *configuration, plan *p) {
    if (make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
             RF_WITH(RF_ATTRIBUTES(EXECUTION_PLAN_HANDLE, HANDLE, 1, &g->handle),
                     RF_LINK(EXECUTION_PLAN_ENGINE_CONFIG, configuration)),
             &p->execution) == CUDNN_STATUS_SUCCESS &&
        get(p->execution, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
            &p->workspace) > 0)
        return;
    destroy(p->execution);
    p->execution = NULL;
}

static void consult(rf_cudnn_graph *g, void *graph, int mode, const rf_cudnn_job *job, plan *p) {
    void *advice = rf_cudnn_describe(g, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                                     RF_WITH(RF_LINK(ENGINEHEUR_OPERATION_GRAPH, graph),
                                             RF_ATTRIBUTES(ENGINEHEUR_MODE, HEUR_MODE, 1, &mode)));
    void *candidates[CANDIDATES];
    for (int i = 0; i < CANDIDATES; i++)
        candidates[i] = rf_cudnn_describe(g, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 0, NULL);
    if (g->refused) return;
    int64_t count = get(advice, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                        CANDIDATES, candidates);
    for (int64_t least = job->defers_first; least >= 0; least--)
        for (int i = 0; i < count && !p->execution; i++)
            if (number_if_allowed(candidates[i], job->barred) >= least)
                try_engine(g, candidates[i], p);
}

static void choose(cudnnHandle_t handle, const rf_cudnn_job *job, plan *p) {
    rf_cudnn_graph g = {.handle = handle};
    job->describe(&g, job->form);
    void *graph =
        rf_cudnn_describe(&g, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                          RF_WITH(RF_ATTRIBUTES(OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR,
                                                g.operation_count, g.operations),
                                  RF_ATTRIBUTES(OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle)));
    consult(&g, graph, job->heuristic, job, p);
    if (!p->execution) consult(&g, graph, CUDNN_HEUR_MODE_FALLBACK, job, p);
    p->bound = g.bound;
    while (g.descriptor_count) destroy(g.descriptors[--g.descriptor_count]);
}

static void forget_plans(state *s) {
    for (size_t i = 0; i < s->plans.room; i++)
        if (s->plans.entries[i].key) destroy(((plan *)s->plans.entries[i].value)->execution);
    rf_arena_free(&s->arena);
    s->plans = (rf_dict){0};
}

typedef struct {
    state *state;
    const rf_cudnn_job *job;
    plan *plan;
    void *workspace;
} request;

static void make_plan(void *context) {
    request *r = context;
    state *s = r->state;
    r->plan = RF_NEW(&s->arena, plan, 1);
    rf_dict_set(&s->plans, &s->arena, r->job->form, r->job->form_size, r->plan);
    choose(s->handle, r->job, r->plan);
}

static rf_status find_plan(rf_gpu *gpu, request *r) {
    if (!gpu->cudnn && !(gpu->cudnn = calloc(1, sizeof(state)))) return rf_out_of_memory();
    state *s = r->state = gpu->cudnn;
    r->plan = rf_dict_get(&s->plans, r->job->form, r->job->form_size);
    if (r->plan) return RF_OK;
    if (!s->handle) RF_TRY(check(dnn.cudnnCreate(&s->handle), "cudnnCreate"));
    if (s->plans.count >= MOST_PLANS) {
        RF_TRY(rf_device_wait(&gpu->common)); // A plan may own the code that is running.
        forget_plans(s);
    }
    return rf_attempt(make_plan, r);
}

// ---- Running

static rf_status start(void *stream, void *context) {
    const request *r = context;
    bindings *b = &r->plan->bound;
    void *pointers[MOST_BINDINGS], *pack;
    for (int i = 0; i < b->count; i++)
        pointers[i] = b->uses[i] == BY_VALUE ? &b->values[i]
                                             : rf_span_pointer(r->job->call.uses[b->uses[i]].span);
    cudnnStatus_t status =
        make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
             RF_WITH(RF_ATTRIBUTES(VARIANT_PACK_DATA_POINTERS, VOID_PTR, b->count, pointers),
                     RF_ATTRIBUTES(VARIANT_PACK_UNIQUE_IDS, INT64, b->count, b->ids),
                     RF_ATTRIBUTES(VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &r->workspace)),
             &pack);
    if (!status) status = dnn.cudnnSetStream(r->state->handle, stream);
    if (!status) status = dnn.cudnnBackendExecute(r->state->handle, r->plan->execution, pack);
    destroy(pack);
    return check(status, r->job->call.name);
}

rf_status rf_cudnn_run(rf_device *device, const rf_cudnn_job *job, bool *started) {
    RF_BIND(device);
    request r = {.job = job};
    RF_TRY(find_plan((rf_gpu *)device, &r));
    if (!r.plan->execution) return RF_OK;

    rf_span workspace = {0};
    if (r.plan->workspace) {
        RF_TRY(rf_buffer_new(device, r.plan->workspace + WORKSPACE_ALIGNMENT, false,
                             &workspace.buffer));
        workspace.offset = (int64_t)(-workspace.buffer->address % WORKSPACE_ALIGNMENT);
        r.workspace = rf_span_pointer(workspace);
    }
    rf_vendor_call call = job->call;
    rf_use_of_memory uses[MOST_BINDINGS];
    call.uses = memcpy(uses, call.uses, (size_t)call.use_count * sizeof *uses);
    uses[call.use_count++] = (rf_use_of_memory){workspace, 0, true};
    *started = true;
    rf_status status = rf_vendor_run(device, &call, start, &r);
    rf_buffer_release(workspace.buffer);
    return status;
}
