#include "base/arena.h"

#include <assert.h>
#include <limits.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

// For fuzzing: the address sanitizer then knows where each allocation ends.
#ifdef RF_FENCED_ARENAS
#include <sanitizer/asan_interface.h>
#define FENCE_BYTES 16
#else
#define FENCE_BYTES 0
#define ASAN_POISON_MEMORY_REGION(start, size) (void)0
#endif

enum { FIRST_CHUNK = 2048, LARGE_CHUNK = 1 << 20, HUGE_CHUNK = 16 << 20, HUGE_PAGE = 2 << 20 };

struct rf_chunk {
    struct rf_chunk *next;
    max_align_t data[];
};

static _Thread_local jmp_buf *escape;
static _Thread_local rf_status abandoned_with;

rf_status rf_attempt(void (*job)(void *context), void *context) {
    jmp_buf here, *outer = escape;
    escape = &here;
    if (setjmp(here) != 0) {
        escape = outer;
        return abandoned_with;
    }
    job(context);
    escape = outer;
    return RF_OK;
}

_Noreturn void rf_abandon(rf_status status) {
    assert(escape && status != RF_OK);
    abandoned_with = status;
    longjmp(*escape, 1);
}

// A job that fills many megabytes would otherwise spend half of its time in page faults.
static void add_chunk(rf_arena *arena, size_t least) {
    size_t size = arena->total < LARGE_CHUNK  ? arena->total + FIRST_CHUNK
                  : arena->total < HUGE_CHUNK ? LARGE_CHUNK
                                              : HUGE_CHUNK;
    if (size < least) size = least;
    // A large one then takes no memory until it is used.
    struct rf_chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) rf_abandon(rf_out_of_memory());
    size_t misfit = -(uintptr_t)chunk % HUGE_PAGE;
    if (size >= HUGE_CHUNK) rf_prefer_huge_pages((char *)chunk + misfit, size - misfit);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->cursor = (char *)chunk->data;
    arena->room = size;
    arena->total += size;
}

void *rf_alloc(rf_arena *arena, size_t count, size_t size) {
    assert(escape);
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        rf_abandon(rf_out_of_memory());
    bytes = (bytes + FENCE_BYTES + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->room || !arena->cursor) add_chunk(arena, bytes);
    void *memory = arena->cursor;
    arena->cursor += bytes;
    arena->room -= bytes;
    ASAN_POISON_MEMORY_REGION((char *)memory + count * size, bytes - count * size);
    return memory;
}

void *rf_clone(rf_arena *arena, const void *data, size_t count, size_t size) {
    void *copy = rf_alloc(arena, count, size);
    return count ? memcpy(copy, data, count * size) : copy;
}

char *rf_clone_text(rf_arena *arena, const char *text, size_t length) {
    return memcpy(rf_alloc(arena, length + 1, 1), text, length);
}

void rf_arena_free(rf_arena *arena) {
    for (struct rf_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (rf_arena){0};
}

void *rf_list_grow(rf_arena *arena, void *items, int count, int *room, size_t size) {
    if (count < *room) return items;
    if (count > INT_MAX / 2) rf_abandon(rf_out_of_memory());
    int larger = count ? 2 * count : 4;
    void *grown = rf_alloc(arena, (size_t)larger, size);
    *room = larger; // Only now, since the list may outlast a job that is abandoned.
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}
