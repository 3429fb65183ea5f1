// Storages, and the IR objects that hold them. For jobs (see arena.h).
//
// A storage has an object for each *slot*: a type of number, or a half of a pointer. Each object
// spans the whole storage, so a byte offset over the slot's size is the index in it. Where bytes
// are seen as more than one type, all numbers are instead packed into one object of words.
#ifndef RF_FRONT_STORAGE_H
#define RF_FRONT_STORAGE_H

#include "front/lower.h"

// Other slots are the real types.
enum { RF_SLOT_WHICH = RF_DTYPE_END, RF_SLOT_OFFSET, RF_SLOT_COUNT };

struct rf_storage {
    int number;
    const char *name;
    const rf_ctype *type;
    int64_t bytes;
    bool is_constant, is_sealed, is_packed;
    rf_targets pointees;             // Of all the pointers in it.
    const rf_func *pointees_read_in; // The latest attempt that relied on them.
    char *images[3];                 // Of a constant: its numbers, and the halves of its pointers.
    const rf_func *owner;            // Of the objects.
    rf_object *objects[RF_SLOT_COUNT];
};

rf_dtype rf_slot_type(int slot);
rf_dtype rf_word_type(const rf_ctype *type); // What it is packed into.
bool rf_storage_holds(const rf_storage *storage, int slot, const rf_instr *index);
rf_instr *rf_storage_load(rf_lowerer *l, rf_storage *storage, int slot, rf_instr *index);
void rf_storage_store(rf_lowerer *l, const rf_token *at, rf_storage *storage, int slot,
                      rf_instr *index, rf_instr *value);
void rf_storage_pack(rf_lowerer *l, rf_storage *storage);

#endif
