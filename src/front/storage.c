#include "front/storage.h"

#include <assert.h>

#include "front/fallback.h"

enum { POINTER_BYTES = 8, WORD_BYTES = 8 };

rf_storage *rf_storage_new(rf_lowerer *l, rf_storage fresh) {
    fresh.number = ++l->findings->storage_count;
    return rf_clone(l->findings->arena, &fresh, 1, sizeof fresh);
}

rf_storage *rf_storage_in_turn(rf_lowerer *l, rf_storage fresh) {
    if (l->automatics_made == l->automatics.count)
        RF_PUSH(l->findings->arena, l->automatics, rf_storage_new(l, fresh));
    rf_storage *storage = l->automatics.at[l->automatics_made++];
    assert(storage->kind == fresh.kind && storage->bytes == fresh.bytes);
    storage->made_by = l->b.func;
    storage->made_in = l->threading;
    storage->witness = NULL;
    return storage;
}

rf_dtype rf_slot_type(int slot) {
    return slot == RF_SLOT_WHICH ? RF_I32 : slot == RF_SLOT_OFFSET ? RF_I64 : (rf_dtype)slot;
}

static bool is_number(int slot) { return slot < RF_SLOT_WHICH; }

// C lets an integer be seen with either sign.
static int without_sign(int slot) {
    return is_number(slot) && rf_is_unsigned((rf_dtype)slot) ? slot - (RF_U8 - RF_I8) : slot;
}

int64_t rf_slot_bytes(int slot) {
    return is_number(slot) ? (int64_t)rf_dtype_size((rf_dtype)slot) : POINTER_BYTES;
}

static int64_t count_of(const rf_storage *s, int slot) { return s->bytes / rf_slot_bytes(slot); }

static bool holds(const rf_storage *s, int slot, const rf_instr *index) {
    return (rf_ir_is_const(index) ? index->bits : 0) < (uint64_t)count_of(s, slot);
}

bool rf_spot_exists(const rf_spot *spot) {
    const rf_storage *s = spot->storage;
    if (s->kind == RF_STORAGE_REDUCED) s = s->inner;
    switch (s->kind) {
    case RF_STORAGE_BOUND:
        return without_sign(spot->slot) == without_sign((int)rf_part_type(s->type->dtype));
    case RF_STORAGE_TEMPORARY: return true;
    case RF_STORAGE_TABLE: return false;
    case RF_STORAGE_ROWS: return !is_number(spot->slot);
    case RF_STORAGE_REFUSED: rf_error_at(spot->token, "'%s' %s", s->name, s->refusal);
    default: return holds(s, spot->slot, spot->index);
    }
}

void rf_storage_pack(rf_lowerer *l, const rf_token *at, rf_storage *storage) {
    if (storage->refusal) rf_error_at(at, "'%s' %s", storage->name, storage->refusal);
    if (storage->kind > RF_STORAGE_CONSTANT || storage->is_sized_late)
        rf_error_at(at,
                    "a device cannot see the memory of '%s' as two types; copy an element to a "
                    "local variable, and look at that",
                    storage->name);
    if (storage->kind == RF_STORAGE_CONSTANT || storage->is_packed) return;
    storage->is_packed = true;
    l->findings->is_stale = true;
}

// ---- Objects

static char *image_of(rf_lowerer *l, rf_storage *s, int slot) {
    char **image = &s->images[is_number(slot) ? 0 : 1 + slot - RF_SLOT_WHICH];
    if (!*image) *image = rf_alloc(l->findings->arena, (size_t)s->bytes, 1);
    return *image;
}

static rf_object *new_global(rf_lowerer *l, rf_binding binding) {
    RF_PUSH(l->interface->lasting, l->interface->globals, binding);
    return rf_ir_object(&l->b, (rf_object){.space = RF_SPACE_GLOBAL,
                                           .type = rf_part_type(binding.type),
                                           .name = binding.name});
}

static rf_object *new_object(rf_lowerer *l, rf_storage *s, int slot) {
    rf_object object = {.space = s->kind == RF_STORAGE_SHARED ? RF_SPACE_SHARED : RF_SPACE_PRIVATE,
                        .type = rf_slot_type(slot),
                        .count = count_of(s, slot),
                        .name = s->name,
                        .per_trip = s->made_in.depth > 0};
    if (s->kind == RF_STORAGE_BOUND) return new_global(l, s->binding);
    if (s->kind == RF_STORAGE_TEMPORARY) {
        new_global(l, (rf_binding){.origin = RF_FROM_LENGTH, .name = s->name, .type = RF_I64});
        return new_global(
            l, (rf_binding){.origin = RF_FROM_TEMPORARY, .name = s->name, .type = object.type});
    }
    if (s->kind == RF_STORAGE_CONSTANT)
        object.space = RF_SPACE_CONSTANT, object.data = image_of(l, s, slot);
    return rf_ir_object(&l->b, object);
}

rf_object *rf_storage_object(rf_lowerer *l, rf_storage *s, int slot) {
    if (s->owner != l->b.func) memset(s->objects, 0, sizeof s->objects);
    s->owner = l->b.func;
    int key = without_sign(slot);
    if (s->objects[key]) return s->objects[key];
    if (s->is_sized_late && !(s->slots >> slot & 1)) {
        s->slots |= 1U << slot; // It must be set up where the memory is allocated.
        l->findings->is_stale = true;
    }
    return s->objects[key] = new_object(l, s, slot);
}

// In a single variable the index can only be 0, and saying so lets it become a value.
static rf_instr *index_in(rf_lowerer *l, const rf_object *object, rf_instr *index) {
    bool is_single =
        object->count == 1 && object->space == RF_SPACE_PRIVATE && !rf_ir_is_const(index);
    return is_single ? rf_ir_int(&l->b, RF_I64, 0) : index;
}

static rf_instr *load_plain(rf_lowerer *l, rf_storage *s, int slot, rf_instr *index) {
    rf_object *object = rf_storage_object(l, s, slot);
    rf_instr *value = rf_ir_load(&l->b, object, index_in(l, object, index), 1, NULL);
    return rf_ir_cast(&l->b, value, rf_slot_type(slot));
}

static void store_plain(rf_lowerer *l, rf_storage *s, int slot, rf_instr *index, rf_instr *value) {
    rf_object *object = rf_storage_object(l, s, slot);
    rf_ir_store(&l->b, object, index_in(l, object, index), rf_ir_cast(&l->b, value, object->type),
                NULL);
}

// ---- Packed storages, which are little-endian as every device is.

rf_dtype rf_word_type(const rf_ctype *type) {
    int64_t align = rf_alignment(type);
    return rf_integer_type((size_t)(align < WORD_BYTES ? align : WORD_BYTES), false);
}

static rf_dtype bits_of(rf_dtype type) { return rf_integer_type(rf_dtype_size(type), false); }

static int width_of(rf_dtype type) { return 8 * (int)rf_dtype_size(type); }

// The index of one of the words that a wider number takes.
static rf_instr *word_index(rf_builder *b, rf_instr *index, int words, int which) {
    return rf_ir_op(b, ADD, rf_ir_op(b, MUL, index, rf_ir_int(b, RF_I64, words)),
                    rf_ir_int(b, RF_I64, which));
}

// Turns the index of a narrower number into that of its word, and gives its shift in the word.
static rf_instr *locate(rf_builder *b, rf_instr **index, rf_dtype bits, rf_dtype word) {
    int share = width_of(word) / width_of(bits);
    rf_instr *place = rf_ir_op(b, AND, *index, rf_ir_int(b, RF_I64, share - 1));
    *index = rf_ir_op(b, SHR, *index, rf_ir_int(b, RF_I64, __builtin_ctz((unsigned)share)));
    return rf_ir_op(b, MUL, rf_ir_cast(b, place, word), rf_ir_int(b, word, width_of(bits)));
}

static rf_instr *load_packed(rf_lowerer *l, rf_storage *s, rf_dtype type, rf_instr *index) {
    rf_builder *b = &l->b;
    rf_dtype word = rf_word_type(s->type), bits = bits_of(type);
    int words = width_of(bits) / width_of(word);
    rf_instr *value = rf_ir_int(b, bits, 0);
    if (!words) {
        rf_instr *shift = locate(b, &index, bits, word);
        value = rf_ir_cast(b, rf_ir_op(b, SHR, load_plain(l, s, word, index), shift), bits);
    }
    for (int i = 0; i < words; i++) {
        rf_instr *part =
            rf_ir_cast(b, load_plain(l, s, word, word_index(b, index, words, i)), bits);
        value =
            rf_ir_op(b, OR, value, rf_ir_op(b, SHL, part, rf_ir_int(b, bits, i * width_of(word))));
    }
    return (type == RF_BOOL ? rf_ir_cast : rf_ir_bitcast)(b, value, type);
}

static void store_packed(rf_lowerer *l, rf_storage *s, rf_instr *index, rf_instr *value) {
    rf_builder *b = &l->b;
    rf_dtype word = rf_word_type(s->type), bits = bits_of(value->type);
    int words = width_of(bits) / width_of(word);
    value = (value->type == RF_BOOL ? rf_ir_cast : rf_ir_bitcast)(b, value, bits);
    if (!words) {
        rf_instr *shift = locate(b, &index, bits, word);
        rf_instr *mask = rf_ir_op(b, SHL, rf_ir_cast(b, rf_ir_int(b, bits, -1), word), shift);
        rf_instr *rest = rf_ir_op(b, AND, load_plain(l, s, word, index), rf_ir_op(b, NOT, mask));
        store_plain(l, s, word, index,
                    rf_ir_op(b, OR, rest, rf_ir_op(b, SHL, rf_ir_cast(b, value, word), shift)));
    }
    for (int i = 0; i < words; i++) {
        rf_instr *part = rf_ir_op(b, SHR, value, rf_ir_int(b, bits, i * width_of(word)));
        store_plain(l, s, word, word_index(b, index, words, i), rf_ir_cast(b, part, word));
    }
}

// ---- Constant storages

static char *element_of(rf_lowerer *l, rf_storage *s, int slot, const rf_instr *index) {
    return image_of(l, s, slot) + index->bits * rf_dtype_size(rf_slot_type(slot));
}

static rf_instr *load_constant(rf_lowerer *l, rf_storage *s, int slot, rf_instr *index) {
    // The other bytes of a struct are not valid bools.
    if (slot == RF_BOOL) return rf_ir_cast(&l->b, load_constant(l, s, RF_U8, index), RF_BOOL);
    if (!rf_ir_is_const(index) || !holds(s, slot, index)) return load_plain(l, s, slot, index);
    uint64_t bits = 0;
    memcpy(&bits, element_of(l, s, slot, index), rf_dtype_size(rf_slot_type(slot)));
    return rf_ir_const(&l->b, rf_slot_type(slot), bits);
}

static void store_constant(rf_lowerer *l, const rf_token *at, rf_storage *s, int slot,
                           const rf_instr *index, const rf_instr *value) {
    if (!rf_ir_is_const(index) || !rf_ir_is_const(value) || !holds(s, slot, index))
        rf_error_at(at, "the initialiser of a static variable must be a constant");
    memcpy(element_of(l, s, slot, index), &value->bits, rf_dtype_size(value->type));
}

// ---- Spots

rf_instr *rf_spot_load(rf_lowerer *l, const rf_spot *spot) {
    rf_storage *s = spot->storage;
    switch (s->kind) {
    case RF_STORAGE_CONSTANT: return load_constant(l, s, spot->slot, spot->index);
    case RF_STORAGE_ROWS: return rf_rows_load(l, spot);
    case RF_STORAGE_REDUCED:
        return rf_clause_identity(&l->b, s->reduction, rf_slot_type(spot->slot)).part[0];
    default:
        return s->is_packed && is_number(spot->slot)
                   ? load_packed(l, s, (rf_dtype)spot->slot, spot->index)
                   : load_plain(l, s, spot->slot, spot->index);
    }
}

void rf_spot_require_writable(const rf_spot *spot) {
    const rf_storage *s = spot->storage;
    if (s->is_sealed || s->binding.is_const)
        rf_error_at(spot->token,
                    "this writes to a constant or a string; copy it to a local array first");
}

// Each thread of a team would have its own array, but here the trips of its loops share one.
static void require_unshared(rf_lowerer *l, const rf_spot *spot) {
    const rf_storage *s = spot->storage;
    bool becomes_values = !s->is_sized_late && s->type->kind != RF_C_ARRAY &&
                          (!s->type->record || rf_ir_is_const(spot->index));
    if (!s->made_in.in_team || s->made_in.depth >= l->threading.depth) return;
    if (becomes_values) {
        rf_fallback_note_state(l, s->name);
        return;
    }
    rf_fallback_for_state(l, s->name);
    rf_error_at(spot->token,
                "each thread has its own '%s', which it keeps from trip to trip, but on a "
                "device each trip is a thread; declare it inside the loop",
                s->name);
}

static void store_reduced(rf_lowerer *l, rf_spot spot, rf_instr *value) {
    const rf_clause *clause = spot.storage->reduction;
    spot.storage = spot.storage->inner;
    if (clause->is_logical) value = rf_ir_cast(&l->b, value, RF_BOOL);
    rf_spot_update(l, &spot,
                   &(rf_update){.op = rf_clause_op(clause, value->type), .operand = value});
}

void rf_spot_store(rf_lowerer *l, const rf_spot *spot, rf_instr *value) {
    rf_storage *s = spot->storage;
    rf_spot_require_writable(spot);
    require_unshared(l, spot);
    if (s->witness)
        rf_memory_store(l, s->witness, &(rf_datum){.number = rf_number_const(&l->b, RF_BOOL, 1)});
    if (s->kind == RF_STORAGE_CONSTANT)
        store_constant(l, spot->token, s, spot->slot, spot->index, value);
    else if (s->kind == RF_STORAGE_ROWS)
        rf_rows_store(l, spot, value);
    else if (s->kind == RF_STORAGE_REDUCED)
        store_reduced(l, *spot, value);
    else if (s->is_packed && is_number(spot->slot))
        store_packed(l, s, spot->index, value);
    else
        store_plain(l, s, spot->slot, spot->index, value);
}
