// A device reaches only pinned memory, so other memory goes by way of pinned blocks, a piece at a
// time: the host copies one piece while the device moves another. Small writes share a block. A
// read's last step, out of its block, is put off until it is waited for or the block is needed.
//
// A device writes at half speed to memory that the cores' own caches hold, as they do a block that
// the host has read. Writing to a block clears it from them, so blocks take turns in the two roles.
//
// Where the host reaches the buffer itself, as on an integrated GPU, it needs none of that.
#include "device/staging.h"

#include "device/backend.h"
#include "device/cpu/workers.h"
#include "device/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 2 << 20,
    MOST_BLOCKS = 16,
    LEAST_PIECE = 256 << 10, // Below this, starting a copy costs more than overlapping it gains.
    PIECES = 4,              // At least, so that little of a copy goes without overlap.
    PIECE_ALIGNMENT = 256,
    MOST_COPIERS = 16 // Threads. A server's core copies some 5 GB/s, and PCIe 5 ten times that.
};

typedef struct {
    rf_buffer memory;
    int64_t used;
    char *destination; // Of a read that is not complete: where the used bytes belong.
    bool is_cached;    // The host has read much of it since it last wrote much.
} block;

typedef struct rf_staging {
    block blocks[MOST_BLOCKS];
    int count;
} staging;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t align(int64_t bytes) { return (bytes + PIECE_ALIGNMENT - 1) & -PIECE_ALIGNMENT; }

static int64_t piece_of(int64_t bytes) {
    int64_t piece = least(align((bytes - 1) / PIECES + 1), BLOCK_BYTES);
    return piece > LEAST_PIECE ? piece : LEAST_PIECE;
}

static rf_status copy_on_host(void *to, const void *from, int64_t bytes, bool for_device) {
    rf_device *cpu = NULL;
    if (bytes >= LEAST_PIECE) RF_TRY(rf_device_find("cpu", &cpu));
    rf_copy_in_parallel(cpu ? (int)least(cpu->target.units, MOST_COPIERS) : 1, to, from, bytes,
                        for_device);
    return RF_OK;
}

// Threads that fault in neighbouring pages fight over one lock, so new memory is touched first.
static void fault_in(char *memory, int64_t bytes) {
    if (bytes < LEAST_PIECE) return;
    int64_t page = sysconf(_SC_PAGESIZE);
    char *middle = memory + bytes / 2, is_present = 1;
    (void)mincore(middle - (uintptr_t)middle % (uintptr_t)page, 1, (void *)&is_present);
    for (int64_t at = 0; !(is_present & 1) && at < bytes; at += page) memory[at] = 0;
}

// ---- Blocks

static bool is_idle(const block *b) {
    return rf_history_is_clear(b->memory.device, &b->memory.history, NULL);
}

static bool is_older(const block *b, const block *other) {
    return !other ||
           rf_history_latest(&b->memory.history) < rf_history_latest(&other->memory.history);
}

static rf_status empty(block *b) {
    RF_TRY(rf_history_await(b->memory.device, &b->memory.history, true));
    if (b->destination) {
        fault_in(b->destination, b->used);
        RF_TRY(copy_on_host(b->destination, b->memory.host, b->used, false));
        b->is_cached |= b->used >= LEAST_PIECE;
    }
    b->destination = NULL;
    b->used = 0;
    return RF_OK;
}

static rf_status add_block(rf_device *device, block **out) {
    block *b = &device->staging->blocks[device->staging->count];
    *b = (block){.memory = {.device = device, .mapped = true, .capacity = BLOCK_BYTES}};
    RF_TRY(device->backend->allocate(device, &b->memory));
    device->staging->count++;
    *out = b;
    return RF_OK;
}

// Waits only if all the blocks are in use. The first are preferred, as caches may still hold them.
static rf_status find_room(rf_device *device, int64_t bytes, block **out) {
    block *oldest = NULL;
    for (int i = 0; i < device->staging->count; i++) {
        block *b = *out = &device->staging->blocks[i];
        if (is_idle(b)) return empty(b);
        if (!b->destination && b->used + bytes <= BLOCK_BYTES) return RF_OK;
        if (is_older(b, oldest)) oldest = b;
    }
    if (device->staging->count < MOST_BLOCKS) return add_block(device, out);
    *out = oldest;
    return empty(oldest);
}

static block *oldest_idle(staging *s, bool is_cached) {
    block *oldest = NULL;
    for (block *b = s->blocks; b < s->blocks + s->count; b++)
        if (b->is_cached == is_cached && is_idle(b) && is_older(b, oldest)) oldest = b;
    return oldest;
}

static rf_status find_block_to_write(rf_device *device, int64_t bytes, block **out) {
    *out = bytes >= LEAST_PIECE ? oldest_idle(device->staging, true) : NULL;
    return *out ? empty(*out) : find_room(device, bytes, out);
}

// With no writes to clear them, large reads go round all the blocks, which outgrow the caches.
static rf_status find_block_to_read(rf_device *device, int64_t bytes, block **out) {
    staging *s = device->staging;
    *out = bytes >= LEAST_PIECE ? oldest_idle(s, false) : NULL;
    block *cached = *out || bytes < BLOCK_BYTES / 2 ? NULL : oldest_idle(s, true);
    if (cached && s->count < MOST_BLOCKS && add_block(device, out) != RF_OK) rf_failure_forget();
    if (!*out) *out = cached;
    return *out ? empty(*out) : find_room(device, BLOCK_BYTES, out);
}

// The oldest block that is bound for any of these bytes, or NULL.
static block *bound_for(staging *s, const char *data, int64_t bytes) {
    block *oldest = NULL;
    for (block *b = s->blocks; b < s->blocks + s->count; b++) {
        uintptr_t start = (uintptr_t)b->destination;
        if (start && start < (uintptr_t)data + bytes && (uintptr_t)data < start + b->used &&
            is_older(b, oldest))
            oldest = b;
    }
    return oldest;
}

static rf_status complete_reads(staging *s, const char *data, int64_t bytes) {
    for (block *b; (b = bound_for(s, data, bytes));) RF_TRY(empty(b));
    return RF_OK;
}

rf_status rf_staging_collect(rf_device *device) {
    for (int i = 0; device->staging && i < device->staging->count; i++) {
        block *b = &device->staging->blocks[i];
        if (b->destination && is_idle(b)) RF_TRY(empty(b));
    }
    return RF_OK;
}

// ---- Copies

// Pinned memory: the user's, or in a block.
typedef struct {
    char *data;
    block *block;
} pinned;

static rf_status start_copy(rf_span span, pinned host, int64_t bytes, bool to_device) {
    const rf_backend *backend = span.buffer->device->backend;
    rf_queue *queue = rf_queue_current(span.buffer->device);
    RF_TRY(rf_queue_begin(queue));
    RF_TRY(rf_queue_touch(queue, &span.buffer->history, to_device));
    if (host.block) RF_TRY(rf_queue_touch(queue, &host.block->memory.history, !to_device));
    RF_TRY(to_device ? backend->write(span, host.data, bytes)
                     : backend->read(span, host.data, bytes));
    if (host.block && bytes >= LEAST_PIECE) return rf_queue_mark(queue);
    rf_queue_end(queue);
    return RF_OK;
}

static rf_status copy_directly(rf_span span, char *data, int64_t bytes, bool to_device, bool wait) {
    rf_device *device = span.buffer->device;
    RF_TRY(start_copy(span, (pinned){data, NULL}, bytes, to_device));
    const rf_queue *queue = rf_queue_current(device);
    rf_history host = {.written = queue->last, .writer = queue->index};
    return wait ? rf_history_await(device, &host, true) : RF_OK;
}

// A small write is better copied than waited for, and a small read is not worth the question.
static bool goes_directly(rf_device *device, const void *data, int64_t bytes, bool wait) {
    return (!wait || bytes >= LEAST_PIECE) &&
           device->backend->streams->is_pinned(device, data, bytes);
}

// Copies that share the host's memory keep their order.
static rf_status prepare(rf_device *device, const void *data, int64_t bytes) {
    RF_TRY(device->backend->streams->check());
    if (!device->staging && !(device->staging = calloc(1, sizeof(staging))))
        return rf_out_of_memory();
    return complete_reads(device->staging, data, bytes);
}

rf_status rf_staged_write(rf_span to, const void *data, int64_t bytes, bool wait) {
    rf_device *device = to.buffer->device;
    RF_TRY(prepare(device, data, bytes));
    // To wait for the buffer's last use would leave the device idle.
    if (to.buffer->mapped ||
        (to.buffer->host && wait && rf_history_is_clear(device, &to.buffer->history, NULL))) {
        RF_TRY(rf_history_await(device, &to.buffer->history, true));
        return copy_on_host((char *)to.buffer->host + to.offset, data, bytes, false);
    }
    if (goes_directly(device, data, bytes, wait))
        return copy_directly(to, (char *)data, bytes, true, wait);
    for (int64_t done = 0, piece = piece_of(bytes); done < bytes; done += piece) {
        int64_t part = least(piece, bytes - done);
        block *b;
        RF_TRY(find_block_to_write(device, part, &b));
        b->is_cached &= part < LEAST_PIECE;
        pinned stage = {(char *)b->memory.host + b->used, b};
        b->used += align(part);
        RF_TRY(copy_on_host(stage.data, (const char *)data + done, part, true));
        RF_TRY(start_copy((rf_span){to.buffer, to.offset + done}, stage, part, true));
    }
    return RF_OK;
}

static rf_status read_in_pieces(rf_span from, char *data, int64_t bytes, bool wait) {
    rf_device *device = from.buffer->device;
    for (int64_t done = 0, piece = piece_of(bytes); done < bytes; done += piece) {
        block *b;
        int64_t part = least(piece, bytes - done);
        RF_TRY(find_block_to_read(device, part, &b));
        b->used = part;
        b->destination = data + done;
        RF_TRY(start_copy((rf_span){from.buffer, from.offset + done}, (pinned){b->memory.host, b},
                          b->used, false));
    }
    return wait ? complete_reads(device->staging, data, bytes) : RF_OK;
}

rf_status rf_staged_read(rf_span from, void *data, int64_t bytes, bool wait) {
    rf_device *device = from.buffer->device;
    RF_TRY(prepare(device, data, bytes));
    if (from.buffer->mapped || (from.buffer->host && wait)) {
        RF_TRY(rf_history_await(device, &from.buffer->history, false));
        return copy_on_host(data, (char *)from.buffer->host + from.offset, bytes, false);
    }
    if (goes_directly(device, data, bytes, wait))
        return copy_directly(from, data, bytes, false, wait);
    rf_status status = read_in_pieces(from, data, bytes, wait);
    for (block *b; status != RF_OK && (b = bound_for(device->staging, data, bytes));) {
        b->destination = NULL;
        b->used = BLOCK_BYTES;
    }
    return status;
}
