// stream.c: copies and launches, which are checked when queued and happen when waited for.
#include "driver.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// One end of a copy.
typedef struct {
    CUdeviceptr device;
    char *host; // If it is not on the device.
} place;

typedef struct work {
    struct work *next;
    standin_kernel *kernel; // NULL for a copy.
    place to, from;
    size_t bytes;
    standin_dim grid, block;
    unsigned long long arguments[];
} work;

struct CUstream_st {
    CUcontext context;
    work *first, **end;
};

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER();
    if (flags != CU_STREAM_NON_BLOCKING)
        return complain(CUDA_ERROR_INVALID_VALUE, "this stream would block other libraries");
    if (!(*stream = malloc(sizeof **stream))) return CUDA_ERROR_OUT_OF_MEMORY;
    **stream = (struct CUstream_st){current_context(), NULL, &(*stream)->first};
    return CUDA_SUCCESS;
}

static CUresult check_stream(CUstream stream) {
    if (stream && stream->context == current_context()) return CUDA_SUCCESS;
    return complain(CUDA_ERROR_INVALID_HANDLE, "the stream is not the current context's");
}

static work *enqueue(CUstream stream, work header, int argument_count) {
    work *w = calloc(1, sizeof *w + (size_t)argument_count * sizeof *w->arguments);
    if (!w) return NULL;
    *w = header;
    *stream->end = w;
    stream->end = &w->next;
    return w;
}

// ---- Copies

static char *resolve(place p, size_t bytes) {
    return p.host ? p.host : host_address(p.device, bytes);
}

static CUresult queue_copy(place to, place from, size_t bytes, CUstream stream) {
    if (check_stream(stream)) return CUDA_ERROR_INVALID_HANDLE;
    const char *target = resolve(to, bytes), *source = resolve(from, bytes);
    if (!target || !source)
        return complain(CUDA_ERROR_INVALID_VALUE, "a copy of %zu bytes leaves its memory", bytes);
    if (target < source + bytes && source < target + bytes)
        return complain(CUDA_ERROR_INVALID_VALUE, "a copy overlaps itself");
    work copy = {.to = to, .from = from, .bytes = bytes};
    return enqueue(stream, copy, 0) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult run_copy(const work *w) {
    char *target = resolve(w->to, w->bytes), *source = resolve(w->from, w->bytes);
    if (!target || !source)
        return complain(CUDA_ERROR_ILLEGAL_ADDRESS, "a copy's memory was freed");
    memcpy(target, source, w->bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER();
    return queue_copy((place){.device = to}, (place){.device = from}, bytes, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER();
    return queue_copy((place){.device = to}, (place){.host = (char *)from}, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER();
    return queue_copy((place){.host = to}, (place){.device = from}, bytes, stream);
}

// ---- Launches

static bool within(standin_dim d, standin_dim most) {
    return d.x && d.y && d.z && d.x <= most.x && d.y <= most.y && d.z <= most.z;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    ENTER();
    if (check_stream(stream) || function->context != current_context())
        return CUDA_ERROR_INVALID_HANDLE;
    if (shared_bytes || extra) return CUDA_ERROR_NOT_SUPPORTED;
    standin_kernel *kernel = function->kernel;
    standin_dim grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    if (!within(grid, (standin_dim){INT_MAX, 65535, 65535}) ||
        !within(block, (standin_dim){MOST_THREADS, MOST_THREADS, 64}) ||
        block_x * block_y * block_z > (unsigned)kernel->most_threads)
        return complain(CUDA_ERROR_INVALID_VALUE,
                        "%u x %u x %u blocks of %u x %u x %u (at most %d)", grid_x, grid_y, grid_z,
                        block_x, block_y, block_z, kernel->most_threads);
    work launch = {.kernel = kernel, .grid = grid, .block = block};
    work *w = enqueue(stream, launch, kernel->param_count);
    if (!w) return CUDA_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < kernel->param_count; i++)
        memcpy(&w->arguments[i], arguments[i], (size_t)kernel->params[i].bytes);
    return CUDA_SUCCESS;
}

static CUresult run_launch(const work *w) {
    int count = w->kernel->param_count;
    const standin_param *params = w->kernel->params;
    unsigned long long arguments[count + 1];
    for (int i = 0; i < count; i++) {
        arguments[i] = w->arguments[i];
        if (params[i].is_pointer && !(arguments[i] = (size_t)host_address(arguments[i], 0)))
            return complain(CUDA_ERROR_ILLEGAL_ADDRESS, "argument %d is in no live allocation", i);
    }
    CUresult fault = run_grid(w->kernel, w->grid, w->block, arguments);
    for (int i = 0; i < count && !fault; i++)
        if (params[i].is_pointer && overran(w->arguments[i]))
            fault = complain(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel wrote past argument %d", i);
    return fault;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER();
    if (check_stream(stream)) return CUDA_ERROR_INVALID_HANDLE;
    CUcontext context = stream->context;
    for (work *w; (w = stream->first); free(w)) {
        stream->first = w->next;
        if (!context->fault) context->fault = w->kernel ? run_launch(w) : run_copy(w);
    }
    stream->end = &stream->first;
    return context->fault;
}
