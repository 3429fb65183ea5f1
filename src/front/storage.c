#include "front/storage.h"

enum { POINTER_BYTES = 8, WORD_BYTES = 8 };

rf_dtype rf_slot_type(int slot) {
    return slot == RF_SLOT_WHICH ? RF_I32 : slot == RF_SLOT_OFFSET ? RF_I64 : (rf_dtype)slot;
}

static bool is_number(int slot) { return slot < RF_SLOT_WHICH; }

static int64_t slot_bytes(int slot) {
    return is_number(slot) ? (int64_t)rf_dtype_size((rf_dtype)slot) : POINTER_BYTES;
}

static int64_t count_of(const rf_storage *s, int slot) { return s->bytes / slot_bytes(slot); }

bool rf_storage_holds(const rf_storage *storage, int slot, const rf_instr *index) {
    return (rf_ir_is_const(index) ? index->bits : 0) < (uint64_t)count_of(storage, slot);
}

void rf_storage_pack(rf_lowerer *l, rf_storage *storage) {
    if (storage->is_constant || storage->is_packed) return;
    storage->is_packed = true;
    l->findings->is_stale = true;
}

static char *image_of(rf_lowerer *l, rf_storage *s, int slot) {
    char **image = &s->images[is_number(slot) ? 0 : 1 + slot - RF_SLOT_WHICH];
    if (!*image) *image = rf_alloc(l->findings->arena, (size_t)s->bytes, 1);
    return *image;
}

static rf_object *object_of(rf_lowerer *l, rf_storage *s, int slot) {
    if (s->owner != l->b.func) memset(s->objects, 0, sizeof s->objects);
    s->owner = l->b.func;
    // C lets an integer be seen with either sign.
    int key = is_number(slot) && rf_is_unsigned((rf_dtype)slot) ? slot - (RF_U8 - RF_I8) : slot;
    if (!s->objects[key]) {
        rf_object object = {.space = s->is_constant ? RF_SPACE_CONSTANT : RF_SPACE_PRIVATE,
                            .type = rf_slot_type(slot),
                            .count = count_of(s, slot),
                            .data = s->is_constant ? image_of(l, s, slot) : NULL,
                            .name = s->name};
        s->objects[key] = rf_ir_object(&l->b, object);
    }
    return s->objects[key];
}

// In a single variable the index can only be 0, and saying so lets it become a value.
static rf_instr *index_in(rf_lowerer *l, const rf_object *object, rf_instr *index) {
    bool is_single = object->count == 1 && !object->data && !rf_ir_is_const(index);
    return is_single ? rf_ir_int(&l->b, RF_I64, 0) : index;
}

static rf_instr *load_plain(rf_lowerer *l, rf_storage *s, int slot, rf_instr *index) {
    rf_object *object = object_of(l, s, slot);
    rf_instr *value = rf_ir_load(&l->b, object, index_in(l, object, index), 1, NULL);
    return rf_ir_cast(&l->b, value, rf_slot_type(slot));
}

static void store_plain(rf_lowerer *l, rf_storage *s, int slot, rf_instr *index, rf_instr *value) {
    rf_object *object = object_of(l, s, slot);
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
    if (!rf_ir_is_const(index) || !rf_storage_holds(s, slot, index))
        return load_plain(l, s, slot, index);
    uint64_t bits = 0;
    memcpy(&bits, element_of(l, s, slot, index), rf_dtype_size(rf_slot_type(slot)));
    return rf_ir_const(&l->b, rf_slot_type(slot), bits);
}

static void store_constant(rf_lowerer *l, const rf_token *at, rf_storage *s, int slot,
                           const rf_instr *index, const rf_instr *value) {
    if (s->is_sealed)
        rf_error_at(at, "this writes to a constant or a string; copy it to a local array first");
    if (!rf_ir_is_const(index) || !rf_ir_is_const(value) || !rf_storage_holds(s, slot, index))
        rf_error_at(at, "the initialiser of a static variable must be a constant");
    memcpy(element_of(l, s, slot, index), &value->bits, rf_dtype_size(value->type));
}

rf_instr *rf_storage_load(rf_lowerer *l, rf_storage *storage, int slot, rf_instr *index) {
    if (storage->is_constant) return load_constant(l, storage, slot, index);
    return storage->is_packed && is_number(slot) ? load_packed(l, storage, (rf_dtype)slot, index)
                                                 : load_plain(l, storage, slot, index);
}

void rf_storage_store(rf_lowerer *l, const rf_token *at, rf_storage *storage, int slot,
                      rf_instr *index, rf_instr *value) {
    if (storage->is_constant)
        store_constant(l, at, storage, slot, index, value);
    else if (storage->is_packed && is_number(slot))
        store_packed(l, storage, index, value);
    else
        store_plain(l, storage, slot, index, value);
}
