// Memory for jobs such as parsing and compiling, freed all at once.
//
// A job runs under rf_attempt and owns nothing but arena memory, so it can be abandoned from any
// depth: allocation never returns NULL, and an error needs no unwinding code.
#ifndef RF_BASE_ARENA_H
#define RF_BASE_ARENA_H

#include "base/error.h"

// Zeroed means empty.
typedef struct {
    struct rf_chunk *chunks;
    char *cursor;
    size_t room, total;
} rf_arena;

// Gives RF_OK, or the status that the job was abandoned with. Attempts may nest.
rf_status rf_attempt(void (*job)(void *context), void *context);
_Noreturn void rf_abandon(rf_status status); // Typically rf_abandon(rf_fail(...)).

// RF_TRY for a job.
static inline void rf_must(rf_status status) {
    if (status != RF_OK) rf_abandon(status);
}

// These are for jobs only. Memory is zeroed and aligned for any scalar.
void *rf_alloc(rf_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *rf_clone(rf_arena *arena, const void *data, size_t count, size_t size);
char *rf_clone_text(rf_arena *arena, const char *text, size_t length);
#define RF_NEW(arena, type, count) ((type *)rf_alloc(arena, count, sizeof(type)))

void rf_arena_free(rf_arena *arena);

// A growing array in an arena. Zeroed means empty; a push may move the items.
#define RF_LIST(type)    \
    struct {             \
        type *at;        \
        int count, room; \
    }
#define RF_PUSH(arena, list, ...)                                                            \
    ((list).at = (list).count < (list).room ? (list).at                                      \
                                            : rf_list_grow(arena, (list).at, (list).count,   \
                                                           &(list).room, sizeof *(list).at), \
     (list).at[(list).count] = (__VA_ARGS__), (void)(list).count++)
void *rf_list_grow(rf_arena *arena, void *items, int count, int *room, size_t size);

#endif
