#include "base/dict.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

uint64_t rf_hash(const void *data, size_t size) {
    const unsigned char *bytes = data;
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--) word = word << 8 | bytes[size - 1];
    return mix(hash, word);
}

static rf_dict_entry *probe(const rf_dict *dict, const void *key, size_t size, uint64_t hash) {
    for (size_t i = hash;; i++) {
        rf_dict_entry *entry = &dict->entries[i & (dict->room - 1)];
        if (!entry->key) return entry;
        if (entry->hash == hash && entry->size == size && !memcmp(entry->key, key, size))
            return entry;
    }
}

void *rf_dict_get(const rf_dict *dict, const void *key, size_t size) {
    return dict->room ? probe(dict, key, size, rf_hash(key, size))->value : NULL;
}

static void grow(rf_dict *dict, rf_arena *arena) {
    rf_dict grown = {.count = dict->count, .room = dict->room ? 2 * dict->room : 16};
    grown.entries = RF_NEW(arena, rf_dict_entry, grown.room);
    for (size_t i = 0; i < dict->room; i++) {
        rf_dict_entry entry = dict->entries[i];
        if (entry.key) *probe(&grown, entry.key, entry.size, entry.hash) = entry;
    }
    *dict = grown;
}

void rf_dict_set(rf_dict *dict, rf_arena *arena, const void *key, size_t size, void *value) {
    if (2 * dict->count >= dict->room) grow(dict, arena);
    uint64_t hash = rf_hash(key, size);
    rf_dict_entry *entry = probe(dict, key, size, hash);
    if (!entry->key) {
        *entry = (rf_dict_entry){rf_clone(arena, key, size, 1), size, hash, NULL};
        dict->count++;
    }
    entry->value = value;
}
