// cuda.c: the back end for NVIDIA GPUs.
//
// Each GPU has one stream in its primary context, which other libraries in the process share.
#include "emit/cuda.h"
#include "device/cuda/driver.h"
#include "device/cuda/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    rf_device common;
    CUcontext context;
    CUstream stream;
    bool busy; // The stream may hold work.
    rf_nvrtc compiler;
} gpu;

typedef struct {
    rf_kernel common;
    CUfunction function;
} gpu_kernel;

// Makes the GPU's context current until the end of the block, and then the caller's again.
#define BIND(g)              \
    RF_TRY(push_context(g)); \
    __attribute__((cleanup(pop_context), unused)) int bound = 0

static rf_status push_context(const gpu *g) {
    RF_TRY(rf_cuda_start());
    return RF_CUDA(cuCtxPushCurrent_v2, g->context);
}

static void pop_context(const int *bound) {
    (void)bound;
    CUcontext context;
    (void)rf_cuda.cuCtxPopCurrent_v2(&context);
}

// ---- Finding and opening

typedef struct {
    CUdevice handle;
    char model[96];
    int capability;
    size_t memory;
    rf_target target;
} description;

static rf_status count_gpus(int *out) {
    RF_TRY(rf_cuda_start());
    RF_TRY(RF_CUDA(cuDeviceGetCount, out));
    return *out > 0 ? RF_OK : rf_fail(RF_ERR_DEVICE, "the driver sees no GPU");
}

static rf_status describe(int index, description *out) {
    int major, minor;
    *out = (description){0};
    const struct {
        CUdevice_attribute name;
        int *value;
    } attributes[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, &out->target.warp},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out->target.block_threads},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &out->target.units},
    };
    RF_TRY(RF_CUDA(cuDeviceGet, &out->handle, index));
    for (int i = 0; i < RF_LEN(attributes); i++)
        RF_TRY(RF_CUDA(cuDeviceGetAttribute, attributes[i].value, attributes[i].name, out->handle));
    out->capability = 10 * major + minor;
    RF_TRY(RF_CUDA(cuDeviceGetName, out->model, sizeof out->model, out->handle));
    return RF_CUDA(cuDeviceTotalMem_v2, &out->memory, out->handle);
}

static rf_status find_compiler(const description *d, rf_nvrtc *out) {
    return rf_nvrtc_find(rf_nvrtc_wanted(rf_cuda.version, d->capability), d->capability, out);
}

static rf_status create_stream(gpu *g) {
    BIND(g);
    return RF_CUDA(cuStreamCreate, &g->stream, CU_STREAM_NON_BLOCKING);
}

static rf_status set_up(gpu *g, int index) {
    description d;
    RF_TRY(describe(index, &d));
    g->common.target = d.target;
    g->common.memory = (int64_t)d.memory;
    RF_TRY(find_compiler(&d, &g->compiler));
    RF_TRY(RF_CUDA(cuDevicePrimaryCtxRetain, &g->context, d.handle));
    rf_status status = create_stream(g);
    if (status != RF_OK) (void)rf_cuda.cuDevicePrimaryCtxRelease_v2(d.handle);
    return status;
}

static rf_status open_gpu(int index, rf_device **out) {
    gpu *g = calloc(1, sizeof *g);
    rf_status status = g ? set_up(g, index) : rf_out_of_memory();
    if (status == RF_OK)
        *out = &g->common;
    else
        free(g);
    return status;
}

// ---- The survey

static void survey_gpu(int index, rf_surveyor *visit, void *context) {
    char name[24], detail[256];
    (void)snprintf(name, sizeof name, "cuda:%d", index);
    description d;
    rf_nvrtc compiler;
    if (describe(index, &d) != RF_OK) {
        visit(&(rf_component){"device", name, false, rf_failure_text(), ""}, context);
        return;
    }
    bool usable = find_compiler(&d, &compiler) == RF_OK;
    (void)snprintf(detail, sizeof detail, "%s, sm_%d, %d multiprocessors, %zu MiB, CUDA %d.%d%s",
                   d.model, d.capability, d.target.units, d.memory >> 20, rf_cuda.version / 1000,
                   rf_cuda.version % 1000 / 10, usable ? "" : "; unusable without NVRTC");
    visit(&(rf_component){"device", name, usable, detail, ""}, context);
}

static void survey(rf_surveyor *visit, void *context) {
    int count = 0;
    if (count_gpus(&count) != RF_OK) {
        const char *remedy = rf_cuda.cuInit ? "" : "sudo apt-get install nvidia-driver";
        visit(&(rf_component){"device", "cuda", false, rf_failure_text(), remedy}, context);
    }
    for (int index = 0; index < count; index++) survey_gpu(index, visit, context);

    // With no GPU to suit, any version will do.
    description first;
    bool known = count > 0 && describe(0, &first) == RF_OK;
    int capability = known ? first.capability : INT_MAX, version = 0;
    int major = rf_nvrtc_wanted(known ? rf_cuda.version : INT_MAX, capability);
    static rf_nvrtc compiler; // Keeps what it loads.
    bool found = (compiler.library || rf_nvrtc_find(major, capability, &compiler) == RF_OK) &&
                 rf_nvrtc_version(&compiler, &version) == RF_OK;
    char detail[PATH_MAX + 32];
    (void)snprintf(detail, sizeof detail, "%d.%d, %s", version / 1000, version % 1000 / 10,
                   compiler.path);
    rf_nvrtc_command remedy = rf_nvrtc_remedy(major);
    visit(&(rf_component){"compiler", "NVRTC", found, found ? detail : rf_failure_text(),
                          found ? "" : remedy.text},
          context);
}

// ---- Memory

static rf_status finish_work(rf_device *device) {
    gpu *g = (gpu *)device;
    if (!g->busy) return rf_cuda_start(); // Mapped memory, too, is lost in a fork.
    BIND(g);
    RF_TRY(RF_CUDA(cuStreamSynchronize, g->stream));
    g->busy = false;
    return RF_OK;
}

static CUstream stream_for_work(gpu *g) {
    g->busy = true;
    return g->stream;
}

static rf_status allocate(rf_device *device, rf_buffer *buffer) {
    BIND((gpu *)device);
    // An atomic operation on a narrow element touches its whole word.
    size_t bytes = ((size_t)buffer->capacity + 3) & ~(size_t)3;
    CUdeviceptr address = 0;
    rf_status status;
    if (buffer->mapped) {
        RF_TRY(RF_CUDA(cuMemHostAlloc, &buffer->host, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
        status = RF_CUDA(cuMemHostGetDevicePointer_v2, &address, buffer->host, 0);
        if (status != RF_OK) (void)rf_cuda.cuMemFreeHost(buffer->host);
    } else {
        status = RF_CUDA(cuMemAlloc_v2, &address, bytes);
    }
    buffer->address = address;
    return status;
}

// A release cannot fail, nor disturb the message of a failure that led to it. A fault in queued
// work is still there for the next wait to report.
static void release(rf_device *device, rf_buffer *buffer) {
    gpu *g = (gpu *)device;
    if (rf_cuda_forked() || rf_cuda.cuCtxPushCurrent_v2(g->context) != CUDA_SUCCESS) return;
    if (g->busy) g->busy = rf_cuda.cuStreamSynchronize(g->stream) != CUDA_SUCCESS;
    if (buffer->mapped)
        (void)rf_cuda.cuMemFreeHost(buffer->host);
    else
        (void)rf_cuda.cuMemFree_v2(buffer->address);
    pop_context(NULL);
}

static CUdeviceptr address_of(rf_span span) { return span.buffer->address + (uint64_t)span.offset; }

static rf_status write_span(rf_span to, const void *data, int64_t bytes) {
    gpu *g = (gpu *)to.buffer->device;
    if (to.buffer->mapped) {
        RF_TRY(finish_work(&g->common));
        memcpy((char *)to.buffer->host + to.offset, data, (size_t)bytes);
        return RF_OK;
    }
    BIND(g);
    RF_TRY(RF_CUDA(cuMemcpyHtoDAsync_v2, address_of(to), data, (size_t)bytes, stream_for_work(g)));
    return finish_work(&g->common); // The driver reads the data later if the user has pinned it.
}

static rf_status read_span(rf_span from, void *data, int64_t bytes) {
    gpu *g = (gpu *)from.buffer->device;
    if (from.buffer->mapped) {
        RF_TRY(finish_work(&g->common));
        memcpy(data, (char *)from.buffer->host + from.offset, (size_t)bytes);
        return RF_OK;
    }
    BIND(g);
    RF_TRY(
        RF_CUDA(cuMemcpyDtoHAsync_v2, data, address_of(from), (size_t)bytes, stream_for_work(g)));
    return finish_work(&g->common);
}

static rf_status copy_span(rf_span to, rf_span from, int64_t bytes) {
    gpu *g = (gpu *)to.buffer->device;
    BIND(g);
    return RF_CUDA(cuMemcpyAsync, address_of(to), address_of(from), (size_t)bytes,
                   stream_for_work(g));
}

// ---- Kernels

static void emit(rf_device *device, const rf_func *func, rf_text *source) {
    (void)device;
    rf_emit(source, &rf_cuda_dialect, func);
}

static rf_status toolchain(rf_device *device, const char **out) {
    *out = ((gpu *)device)->compiler.toolchain;
    return rf_cuda_start(); // Nothing is worth compiling in the child of a fork.
}

static rf_status compile(rf_device *device, const char *source, rf_binary *out) {
    return rf_nvrtc_compile(&((gpu *)device)->compiler, source, out);
}

static rf_status load(rf_device *device, const rf_func *func, rf_binary binary, rf_kernel **out) {
    (void)func;
    BIND((gpu *)device);
    CUmodule module;
    CUfunction function;
    RF_TRY(RF_CUDA(cuModuleLoadData, &module, binary.data));
    RF_TRY(RF_CUDA(cuModuleGetFunction, &function, module, RF_CUDA_ENTRY));
    gpu_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) return rf_out_of_memory();
    kernel->function = function;
    *out = &kernel->common;
    return RF_OK;
}

static rf_status launch(rf_device *device, rf_kernel *kernel, const rf_launch *grid) {
    const int64_t *blocks = grid->blocks;
    const int *threads = grid->threads;
    if (blocks[0] > INT32_MAX || blocks[1] > UINT16_MAX || blocks[2] > UINT16_MAX)
        return rf_fail(RF_ERR_ARGUMENT,
                       "a grid of %lld x %lld x %lld blocks is too large: CUDA allows %d x %d x %d",
                       (long long)blocks[0], (long long)blocks[1], (long long)blocks[2], INT32_MAX,
                       UINT16_MAX, UINT16_MAX);

    // The driver takes as many bytes of each argument as the kernel declares: the low ones.
    int globals = kernel->global_count;
    CUdeviceptr addresses[globals + 1];
    void *arguments[globals + kernel->param_count + 1];
    for (int i = 0; i < globals; i++) {
        addresses[i] = address_of(grid->globals[i]);
        arguments[i] = &addresses[i];
    }
    for (int i = 0; i < kernel->param_count; i++) arguments[globals + i] = (void *)&grid->params[i];

    gpu *g = (gpu *)device;
    BIND(g);
    return RF_CUDA(cuLaunchKernel, ((gpu_kernel *)kernel)->function, (unsigned)blocks[0],
                   (unsigned)blocks[1], (unsigned)blocks[2], (unsigned)threads[0],
                   (unsigned)threads[1], (unsigned)threads[2], 0, stream_for_work(g), arguments,
                   NULL);
}

const rf_backend rf_cuda_backend = {
    .name = "cuda",
    .count = count_gpus,
    .survey = survey,
    .open = open_gpu,
    .allocate = allocate,
    .release = release,
    .write = write_span,
    .read = read_span,
    .copy = copy_span,
    .emit = emit,
    .toolchain = toolchain,
    .compile = compile,
    .load = load,
    .launch = launch,
    .wait = finish_work,
};
