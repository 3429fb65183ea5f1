// pinned.c: host memory that devices copy to and from directly.
#include "device/backend.h"

#include <rafter/stream.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

typedef struct allocation {
    rf_buffer memory;
    struct allocation *older;
} allocation;

static allocation *newest;

static rf_status allocate(rf_buffer *memory, size_t bytes) {
    RF_TRY(rf_device_current(&memory->device));
    const rf_backend *backend = memory->device->backend;
    rf_status status = RF_ERR_MEMORY;
    memory->mapped = backend->streams;
    memory->capacity = bytes ? (int64_t)bytes : 1;
    if (memory->capacity > 0 && memory->mapped)
        status = backend->allocate(memory->device, memory);
    else if (memory->capacity > 0 && !posix_memalign(&memory->host, PAGE_BYTES, memory->capacity))
        status = RF_OK;
    if (status != RF_ERR_MEMORY) return status;
    return rf_fail(status, "the host has no room to pin %zu bytes; work in smaller pieces", bytes);
}

void *rf_pinned_alloc(size_t bytes) {
    RF_ENTER();
    allocation *a = calloc(1, sizeof *a);
    if (!a) (void)rf_out_of_memory();
    if (!a || allocate(&a->memory, bytes) != RF_OK) {
        free(a);
        return NULL;
    }
    a->older = newest;
    newest = a;
    return a->memory.host;
}

// Any device may still be copying. If a wait fails, that device is lost and copies no more.
void rf_pinned_free(void *memory) {
    RF_ENTER();
    if (!memory) return;
    allocation **link = &newest;
    while (*link && (*link)->memory.host != memory) link = &(*link)->older;
    allocation *a = *link;
    if (!a) {
        (void)rf_fail(RF_ERR_ARGUMENT, "%p is not from rf_pinned_alloc, or was freed already",
                      memory);
        return;
    }
    *link = a->older;
    (void)rf_device_wait_all();
    if (a->memory.mapped)
        a->memory.device->backend->release(a->memory.device, &a->memory);
    else
        free(memory);
    free(a);
}
