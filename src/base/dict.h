// A hash table from byte strings to pointers, in an arena, for jobs (see arena.h).
#ifndef RF_BASE_DICT_H
#define RF_BASE_DICT_H

#include "base/arena.h"

typedef struct {
    const void *key; // NULL in an empty entry.
    size_t size;
    uint64_t hash;
    void *value;
} rf_dict_entry;

// Zeroed means empty. Entries are never removed; they go with the arena.
typedef struct {
    rf_dict_entry *entries;
    size_t count, room;
} rf_dict;

// Needs no job. NULL if absent.
void *rf_dict_get(const rf_dict *dict, const void *key, size_t size);

// Copies the key. Replaces any value that it had.
void rf_dict_set(rf_dict *dict, rf_arena *arena, const void *key, size_t size, void *value);

uint64_t rf_hash(const void *data, size_t size); // Stable, but no defence against an adversary.

#endif
