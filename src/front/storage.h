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

enum { RF_MAX_AUTOMATIC_BYTES = 256 << 10 };

typedef enum {
    RF_STORAGE_PRIVATE,
    RF_STORAGE_CONSTANT,
    RF_STORAGE_SHARED,
    RF_STORAGE_BOUND,     // A global, with numbers of one type from the caller.
    RF_STORAGE_TEMPORARY, // Globals whose length is found at run time.

    // These have no objects.
    RF_STORAGE_TABLE,   // Structs, each of whose members is in one of `columns`.
    RF_STORAGE_ROWS,    // Pointers into `inner`, `row_length` apart. With none, there is only one.
    RF_STORAGE_REDUCED, // `inner` in a reduction: it reads as the identity, and stores combine.
    RF_STORAGE_REFUSED  // Any use is an error.
} rf_storage_kind;

struct rf_storage {
    int number;
    rf_storage_kind kind;
    const char *name;
    const rf_ctype *type; // void in memory from malloc, until it is cast.
    int64_t bytes;
    bool is_sealed, is_packed;
    bool mixes_pointers; // A member that is a pointer is also seen as another type of pointer.
    rf_targets pointees; // Of all the pointers in it.
    const rf_func *pointees_read_in; // The latest attempt that relied on them.
    char *images[3];                 // Of a constant: its numbers, and the halves of its pointers.
    const rf_func *owner;            // Of the objects.
    rf_object *objects[RF_SLOT_COUNT];

    const rf_lvalue *witness; // A bool that each store sets, or NULL.

    const rf_func *made_by; // The latest attempt to reach it.
    rf_threading made_in;
    bool is_contended; // A private one that threads change atomically.

    bool is_sized_late; // From malloc, or of variable length.
    uint32_t slots;     // Of such a one: a bit for each that is used.
    rf_object *is_live; // Of one from malloc.

    // These go with the kinds.
    rf_binding binding;
    rf_storage **columns, *inner;
    const rf_clause *reduction;
    const char *refusal;

    // See lower_rows.c. Lengths count real numbers.
    rf_instr *row_length;
    rf_instr *length; // Of the array behind pointers that change.
    const rf_token *changed_at;
    rf_storage *pointers, *spare;
};

// The first is for what is made once. The second gives the storage that earlier attempts made at
// this point, if there were any.
rf_storage *rf_storage_new(rf_lowerer *l, rf_storage fresh);
rf_storage *rf_storage_in_turn(rf_lowerer *l, rf_storage fresh);

rf_dtype rf_slot_type(int slot);
int64_t rf_slot_bytes(int slot);
rf_dtype rf_word_type(const rf_ctype *type); // What it is packed into.
rf_object *rf_storage_object(rf_lowerer *l, rf_storage *storage, int slot);
void rf_storage_pack(rf_lowerer *l, const rf_token *at, rf_storage *storage);

// One slot of one storage.
typedef struct {
    const rf_token *token;
    rf_storage *storage;
    int slot;
    rf_instr *index;
} rf_spot;

bool rf_spot_exists(const rf_spot *spot);
void rf_spot_require_writable(const rf_spot *spot);
rf_instr *rf_spot_load(rf_lowerer *l, const rf_spot *spot);
void rf_spot_store(rf_lowerer *l, const rf_spot *spot, rf_instr *value);
rf_instr *rf_spot_update(rf_lowerer *l, const rf_spot *spot, const rf_update *update);

rf_instr *rf_rows_load(rf_lowerer *l, const rf_spot *spot);
void rf_rows_store(rf_lowerer *l, const rf_spot *spot, rf_instr *value);

// Calls `access` on whichever spot the address means, and gives what that gives.
typedef rf_instr *rf_access(rf_lowerer *l, const rf_spot *spot, const void *context);
rf_instr *rf_memory_access(rf_lowerer *l, const rf_lvalue *object, int slot, bool writes,
                           rf_access *access, const void *context);

#endif
