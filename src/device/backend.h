// What a back end supplies. Every slot is required unless marked; outputs are written on success.
#ifndef RF_DEVICE_BACKEND_H
#define RF_DEVICE_BACKEND_H

#include "device/device.h"

typedef struct {
    void *data; // From malloc.
    size_t size;
} rf_binary;

// A back end's own state follows this in a larger struct.
struct rf_kernel {
    int global_count, param_count; // Set by the device layer, as is:
    bool *writes;                  // For each global.
    bool is_injected;              // It may use memory of its own.
    int proven_block[3];           // Of its latest launch that succeeded.
};

typedef void rf_surveyor(const rf_component *component, void *context);

// For a device that works while the host goes on. Its copies and launches only start work, on the
// stream of rf_queue_current, and its `write` and `read` are given only pinned memory. The two
// waits may be called without the library's lock.
typedef struct {
    // Fails if the device and its pinned memory are gone, as after a fork.
    rf_status (*check)(void);
    rf_status (*new_stream)(rf_device *device, void **out);
    rf_status (*new_event)(rf_device *device, bool timed, void **out);
    void (*free_event)(rf_device *device, void *event);
    rf_status (*record)(rf_device *device, void *event, void *stream);

    // The stream waits for what the event stands for now. That may be on another of its devices.
    rf_status (*follow)(rf_device *device, void *stream, void *event);
    rf_status (*wait_for_stream)(rf_device *device, void *stream);
    rf_status (*wait_for_event)(rf_device *device, void *event);
    rf_status (*wait_for_all)(rf_device *device); // Other code's work too. NULL if it is sealed.
    rf_status (*seconds)(rf_device *device, void *start, void *end, double *out);
    bool (*is_reached)(rf_device *device, void *event); // Does not wait.
    bool (*is_pinned)(rf_device *device, const void *data, int64_t bytes);
} rf_streams;

enum { RF_MOST_HELD = 64 };

// One of a sequence of at most that many launches, none injected, that refers to no buffer.
typedef struct {
    rf_kernel *kernel;
    int blocks[3], threads[3];
    uint64_t after;      // A bit for each earlier one that must finish first.
    uint64_t *arguments; // The addresses of its globals, and then its params.
} rf_plain_launch;

// For a device with streams that can start a whole sequence at once (see replay.h).
typedef struct {
    rf_status (*launch)(rf_device *device, const rf_plain_launch *launch, void *stream);
    rf_status (*make)(rf_device *device, int count, const rf_plain_launch *launches, void **graph);

    // The launches that have a bit in `changed` take new arguments, from this run on. After a
    // failure nothing has started, and the graph is good only to be destroyed.
    rf_status (*run)(rf_device *device, void *graph, const rf_plain_launch *launches,
                     uint64_t changed, void *stream);
    void (*destroy)(rf_device *device, void *graph); // It may still be running.
} rf_graphs;

// What a GPU's kernel takes of a multiprocessor, and what one has. 0 is for what is not known.
typedef struct {
    int registers, local_bytes; // Of each thread.
    int shared_bytes;           // Of each block, as is
    int reserved_bytes;         // the shared memory that the system keeps.
    struct {
        int threads, blocks, registers, shared_bytes;
    } unit;
} rf_resources;

typedef struct rf_backend {
    const char *name;

    // Each buffer is allocated afresh, with exactly the bytes asked for (at least 1).
    bool unpooled;

    // Its memory has no addresses. So its kernels cannot reach the host's, mapped memory serves
    // only for copies, and none is lent or adopted.
    bool sealed;

    // Fails, saying why, if there are none. NULL if there is just one, named without an index.
    rf_status (*count)(int *out);

    // Never the default, since programs that run on the CPU may need what it lacks.
    bool only_by_name;

    // Reports its devices and the compilers and libraries that they need. May be NULL.
    void (*survey)(rf_surveyor *visit, void *context);

    // Sets the model, target and sizes, and zeroes the other common members.
    rf_status (*open)(int index, rf_device **out);

    // Sets address and host, given capacity and mapped. Fails with RF_ERR_MEMORY when full. The
    // pool may cut the memory into several buffers, by adding offsets to both.
    rf_status (*allocate)(rf_device *device, rf_buffer *buffer);
    void (*release)(rf_device *device, rf_buffer *buffer); // Queued work may be using it.
    rf_status (*adopt)(rf_span span); // Accepts the rest of a new foreign buffer. May be NULL.
    rf_status (*write)(rf_span to, const void *data, int64_t bytes);
    rf_status (*read)(rf_span from, void *data, int64_t bytes);
    rf_status (*copy)(rf_span to, rf_span from, int64_t bytes); // Within the device.

    // A job (see arena.h): lowers the kernel as the device needs, and prints its source. A back end
    // that runs the IR itself leaves these three NULL, and its `load` gets an empty binary.
    void (*emit)(rf_device *device, const rf_func *func, rf_text *source);

    // Everything but the source that decides the binary: compiler, options, architecture.
    rf_status (*toolchain)(rf_device *device, const char **out);
    rf_status (*compile)(rf_device *device, const char *source, rf_binary *out);

    // Keeps neither func nor the binary.
    rf_status (*load)(rf_device *device, const rf_func *func, rf_binary binary, rf_kernel **out);
    rf_status (*inject)(rf_device *device, const rf_injection *code,
                        rf_kernel **out); // May be NULL.
    rf_status (*launch)(rf_device *device, rf_kernel *kernel, const rf_launch *launch);
    rf_status (*resources)(rf_device *device, const rf_kernel *kernel,
                           rf_resources *out); // Or NULL.
    const rf_streams *streams;      // NULL if copies and launches finish before they return.
    const rf_graphs *graphs;        // May be NULL.
    const struct rf_blas *blas;     // May be NULL.
    const struct rf_lapack *lapack; // May be NULL.
    const struct rf_sparse_library *sparse; // May be NULL.
    const struct rf_fft_library *fft;       // May be NULL.
    const struct rf_dnn *dnn;               // May be NULL.
} rf_backend;

extern const rf_backend rf_check_backend, rf_cpu_backend, rf_cuda_backend, rf_metal_backend,
    rf_opencl_backend;

#endif
