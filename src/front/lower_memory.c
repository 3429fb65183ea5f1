// Addresses, and loads and stores of C's types through them.
#include "front/storage.h"

enum {
    MAX_CONSTANT_BYTES = 32 << 20,
    COST_OF_LOOKING = 4,     // At a member. Structs of structs can have billions.
    MAX_UNROLLED_BYTES = 512 // Longer arrays are copied by a loop.
};

rf_address rf_memory_address(rf_lowerer *l, rf_storage *storage) {
    rf_storage **target = rf_clone(l->findings->arena, &storage, 1, sizeof(rf_storage *));
    return (rf_address){
        rf_ir_int(&l->b, RF_I32, storage->number), rf_ir_int(&l->b, RF_I64, 0), {1, target}};
}

static rf_instr *unknown(rf_lowerer *l, rf_dtype type) {
    rf_object nothing = {.space = RF_SPACE_PRIVATE,
                         .type = type,
                         .count = 1,
                         .name = "nowhere",
                         .per_trip = l->threading.depth > 0};
    return rf_ir_load(&l->b, rf_ir_object(&l->b, nothing), rf_ir_int(&l->b, RF_I64, 0), 1, NULL);
}

rf_address rf_memory_unknown(rf_lowerer *l) {
    l->met_unknown = true;
    return (rf_address){unknown(l, RF_I32), unknown(l, RF_I64), {0}};
}

// ---- Making storages

static void transfer(rf_lowerer *l, const rf_lvalue *to, const rf_address *from);

// A part of a word is written by reading the word, so a packed storage must never be unset.
static void clear_words(rf_lowerer *l, const rf_token *at, rf_storage *storage) {
    const rf_ctype *word = rf_ctype_of(rf_word_type(storage->type));
    const rf_ctype *words =
        rf_array_type(l->findings->arena, at, word, storage->bytes / rf_size_in_bytes(word));
    transfer(l, &(rf_lvalue){at, words, NULL, rf_memory_address(l, storage)}, NULL);
}

rf_address rf_memory_automatic(rf_lowerer *l, const rf_token *at, const char *name,
                               const rf_ctype *type, int64_t bytes) {
    if (bytes < 0 || bytes > RF_MAX_AUTOMATIC_BYTES)
        rf_error_at(at, "a local variable must be within the limit of 256 KiB; make it smaller, or "
                        "static const");
    rf_storage *storage = rf_storage_in_turn(
        l, (rf_storage){
               .name = name, .type = type, .bytes = bytes, .is_packed = rf_has_overlaps(type)});
    if (storage->is_packed) clear_words(l, at, storage);
    return rf_memory_address(l, storage);
}

rf_storage *rf_memory_constant(rf_lowerer *l, const rf_variable *variable) {
    int64_t bytes = rf_size_in_bytes(variable->type);
    if (bytes > MAX_CONSTANT_BYTES)
        rf_error_at(variable->token, "a table must be within the limit of 32 MiB; make it smaller");
    rf_lower_spend(l, variable->token, bytes / 16);
    return rf_storage_new(l, (rf_storage){.name = variable->name,
                                          .type = variable->type,
                                          .bytes = bytes,
                                          .kind = RF_STORAGE_CONSTANT,
                                          .images = {(char *)variable->bytes}});
}

const char *rf_memory_seal(rf_storage *storage) {
    storage->is_sealed = true;
    return storage->images[0];
}

// ---- Addresses

rf_targets rf_targets_union(rf_lowerer *l, const rf_token *at, rf_targets a, rf_targets b) {
    if (!a.count || a.at == b.at) return b;
    if (!b.count) return a;
    rf_lower_spend(l, at, a.count + b.count);
    rf_storage **both = RF_NEW(l->findings->arena, rf_storage *, (size_t)a.count + (size_t)b.count);
    int count = 0;
    for (int i = 0, j = 0; i < a.count || j < b.count; count++) { // Both are sorted by number.
        bool takes_a = j == b.count || (i < a.count && a.at[i]->number <= b.at[j]->number);
        both[count] = takes_a ? a.at[i++] : b.at[j];
        j += j < b.count && b.at[j] == both[count];
    }
    return (rf_targets){count, both};
}

static rf_address moved(rf_lowerer *l, rf_address address, rf_instr *steps) {
    address.offset = rf_ir_op(&l->b, ADD, address.offset, steps);
    return address;
}

static rf_address rescaled(rf_lowerer *l, rf_address address, const rf_ctype *from,
                           const rf_ctype *to) {
    rf_builder *b = &l->b;
    int64_t old = rf_alignment(from), unit = rf_alignment(to);
    address.offset = old >= unit
                         ? rf_ir_op(b, MUL, address.offset, rf_ir_int(b, RF_I64, old / unit))
                         : rf_ir_op(b, SHR, address.offset,
                                    rf_ir_int(b, RF_I64, __builtin_ctzll((uint64_t)(unit / old))));
    return address;
}

rf_address rf_memory_element(rf_lowerer *l, rf_address first, const rf_ctype *element,
                             rf_instr *index) {
    rf_instr *stride = rf_ir_int(&l->b, RF_I64, rf_size_in_bytes(element) / rf_alignment(element));
    return moved(l, first, rf_ir_op(&l->b, MUL, index, stride));
}

static rf_instr *is_meant(rf_lowerer *l, const rf_address *address, const rf_storage *storage) {
    return rf_ir_op(&l->b, EQ, address->which, rf_ir_int(&l->b, RF_I32, storage->number));
}

void rf_memory_redirect(rf_lowerer *l, const rf_token *at, rf_address *to, rf_address from,
                        int position, rf_storage *storage) {
    rf_address own = rf_memory_address(l, storage);
    to->targets = rf_targets_union(l, at, to->targets, own.targets);
    to->which = position == 0
                    ? own.which
                    : rf_ir_op(&l->b, SELECT, is_meant(l, &from, from.targets.at[position]),
                               own.which, to->which);
}

static bool is_table_of(const rf_storage *storage, const rf_ctype *type) {
    return storage->kind == RF_STORAGE_TABLE && storage->type->record == type->record;
}

// The member of a struct in a table is the same element of its column.
static rf_address into_columns(rf_lowerer *l, rf_address whole, const rf_ctype *type,
                               const rf_member *part, rf_instr *plain_offset) {
    rf_builder *b = &l->b;
    rf_address row = {.offset = rf_ir_int(b, RF_I64, 0)}, result = {0};
    rf_instr *index =
        rf_exact_quotient(b, whole.offset, rf_size_in_bytes(type) / rf_alignment(type));
    row = rf_memory_element(l, row, part->type, index);
    for (int i = 0; i < whole.targets.count; i++) {
        rf_storage *target = whole.targets.at[i];
        bool is_table = is_table_of(target, type);
        rf_memory_redirect(l, l->frame->call, &result, whole, i,
                           is_table ? target->columns[part - type->record->members.at] : target);
        rf_instr *offset = is_table ? row.offset : plain_offset;
        result.offset =
            i ? rf_ir_op(b, SELECT, is_meant(l, &whole, target), offset, result.offset) : offset;
    }
    return result;
}

rf_address rf_memory_part(rf_lowerer *l, rf_address whole, const rf_ctype *type,
                          const rf_member *part) {
    rf_address plain = moved(l, rescaled(l, whole, type, part->type),
                             rf_ir_int(&l->b, RF_I64, part->offset / rf_alignment(part->type)));
    for (int i = 0; i < whole.targets.count; i++)
        if (is_table_of(whole.targets.at[i], type) && rf_size_in_bytes(type))
            return into_columns(l, whole, type, part, plain.offset);
    return plain;
}

// Whether a void pointer into `whole` can become one to `part` without overlaying another type.
// A number within a struct does not count, since bytes and punning look just the same.
static bool contains(rf_lowerer *l, const rf_token *at, const rf_ctype *whole,
                     const rf_ctype *part) {
    const rf_record *record = rf_innermost(part)->dtype ? NULL : rf_innermost(whole)->record;
    rf_lower_spend(l, at, COST_OF_LOOKING);
    for (int i = 0; record && i < record->members.count; i++) {
        const rf_ctype *member = record->members.at[i].type;
        if (rf_size_in_bytes(member) && contains(l, at, member, part)) return true;
    }
    return rf_elements_alike(whole, part);
}

// Rafter's own memcpy and memset move bytes, and a pointer has none.
static void check_bytewise(const rf_lowerer *l, const rf_storage *target) {
    const rf_frame *frame = l->frame;
    if (frame->function && frame->function->is_shipped && rf_has_pointers(target->type))
        rf_error_at(frame->call,
                    "'%s' holds pointers, which a device cannot move as bytes; assign "
                    "its members or elements instead",
                    target->name);
}

// Whether a type holds nothing but numbers like these, as a struct of x, y and z does.
static bool is_made_of(rf_lowerer *l, const rf_token *at, const rf_ctype *type,
                       const rf_ctype *number) {
    rf_lower_spend(l, at, COST_OF_LOOKING);
    const rf_record *record = rf_innermost(type)->record;
    if (!record) return rf_elements_alike(type, number);
    for (int i = 0; i < record->members.count; i++)
        if (rf_size_in_bytes(record->members.at[i].type) &&
            !is_made_of(l, at, record->members.at[i].type, number))
            return false;
    return !record->overlaps;
}

static bool can_be_seen_as(rf_lowerer *l, const rf_token *at, rf_storage *s, const rf_ctype *from,
                           const rf_ctype *to) {
    if (s->kind == RF_STORAGE_TABLE) return rf_elements_alike(s->type, to);
    if (s->type->kind == RF_C_VOID) s->type = to;
    if (s->kind > RF_STORAGE_CONSTANT || s->is_sized_late) {
        if (rf_has_overlaps(to)) return false;
        if (rf_innermost(s->type)->dtype && is_made_of(l, at, to, s->type)) return true;
    }
    return from->kind == RF_C_VOID && contains(l, at, s->type, to);
}

static void note_mixed_pointers(rf_lowerer *l, rf_targets holders) {
    for (int i = 0; i < holders.count; i++) {
        rf_storage *s = holders.at[i];
        if (rf_innermost(s->type)->record && !s->mixes_pointers)
            s->mixes_pointers = l->findings->is_stale = true;
    }
}

rf_address rf_memory_reinterpret(rf_lowerer *l, const rf_token *at, rf_address address,
                                 const rf_ctype *from, const rf_ctype *to) {
    if (from->kind == RF_C_POINTER && to->kind == RF_C_POINTER &&
        rf_alignment(from->base) != rf_alignment(to->base))
        note_mixed_pointers(l, address.targets);
    bool may_overlay = to->kind != RF_C_VOID && !rf_elements_alike(from, to);
    for (int i = 0; may_overlay && i < address.targets.count; i++) {
        rf_storage *target = address.targets.at[i];
        if (can_be_seen_as(l, at, target, from, to)) continue;
        check_bytewise(l, target);
        rf_storage_pack(l, at, target);
    }
    return rescaled(l, address, from, to);
}

// ---- Slots

// The storages that an access may really reach.
static rf_targets reachable(rf_lowerer *l, const rf_address *address, rf_spot spot, bool writes) {
    rf_targets all = address->targets;
    rf_lower_spend(l, spot.token, all.count);
    // In a program a bad index is kept, for the check device to find.
    if (l->interface && all.count == 1) spot.index = rf_ir_int(&l->b, RF_I64, 0);
    RF_LIST(rf_storage *) some = {0};
    for (int i = 0; i < all.count; i++) {
        rf_storage *s = spot.storage = all.at[i];
        bool is_fixed = s->kind == RF_STORAGE_CONSTANT || (all.count > 1 && s->binding.is_const);
        bool may_be = rf_ir_is_const(address->which) ? address->which->bits == (uint64_t)s->number
                                                     : !(writes && is_fixed);
        if (!may_be || !rf_spot_exists(&spot)) continue;
        if (all.count == 1) return all;
        RF_PUSH(l->findings->arena, some, s);
    }
    return (rf_targets){some.count, some.at};
}

rf_instr *rf_memory_access(rf_lowerer *l, const rf_lvalue *object, int slot, bool writes,
                           rf_access *access, const void *context) {
    rf_spot spot = {object->token, NULL, slot, object->address.offset};
    rf_targets targets = reachable(l, &object->address, spot, writes);
    if (targets.count == 0) return unknown(l, rf_slot_type(slot));
    rf_instr *block = targets.count > 1 ? rf_ir_block(&l->b) : NULL, *value = NULL;
    for (int i = 0; i < targets.count; i++) {
        spot.storage = targets.at[i];
        if (i < targets.count - 1) rf_ir_if(&l->b, is_meant(l, &object->address, spot.storage));
        value = access(l, &spot, context);
        if (!block) return value;
        rf_ir_exit(&l->b, block, value != NULL, &value);
        rf_ir_close(&l->b);
    }
    return value ? block->results[0] : NULL;
}

static rf_instr *load_spot(rf_lowerer *l, const rf_spot *spot, const void *nothing) {
    (void)nothing;
    return rf_spot_load(l, spot);
}

static rf_instr *store_spot(rf_lowerer *l, const rf_spot *spot, const void *value) {
    rf_spot_store(l, spot, (rf_instr *)value);
    return NULL;
}

static rf_instr *load_slot(rf_lowerer *l, const rf_token *at, const rf_address *address, int slot) {
    rf_lvalue object = {.token = at, .address = *address};
    return rf_memory_access(l, &object, slot, false, load_spot, NULL);
}

static void store_slot(rf_lowerer *l, const rf_token *at, const rf_address *address, int slot,
                       rf_instr *value) {
    rf_lvalue object = {.token = at, .address = *address};
    rf_memory_access(l, &object, slot, true, store_spot, value);
}

// ---- Scalars

// The type in whose unit a storage keeps the offset of a pointer that is accessed as `pointer`.
static const rf_ctype *kept_pointee(const rf_storage *s, const rf_ctype *pointer) {
    const rf_ctype *own = rf_innermost(s->type);
    if (own->kind == RF_C_POINTER) return own->base;
    bool counts_bytes = s->mixes_pointers || s->is_packed || s->kind == RF_STORAGE_CONSTANT;
    return counts_bytes ? rf_basic_type(RF_C_VOID) : pointer->base;
}

static rf_instr *load_offset(rf_lowerer *l, const rf_spot *spot, const void *context) {
    const rf_ctype *type = context;
    rf_address kept = {.offset = rf_spot_load(l, spot)};
    return rescaled(l, kept, kept_pointee(spot->storage, type), type->base).offset;
}

typedef struct {
    const rf_ctype *type;
    rf_address address;
} typed_pointer;

static rf_instr *store_offset(rf_lowerer *l, const rf_spot *spot, const void *context) {
    const typed_pointer *p = context;
    rf_spot_store(
        l, spot,
        rescaled(l, p->address, p->type->base, kept_pointee(spot->storage, p->type)).offset);
    return NULL;
}

static rf_address load_pointer(rf_lowerer *l, const rf_lvalue *from) {
    rf_address pointer = {0};
    pointer.which = load_slot(l, from->token, &from->address, RF_SLOT_WHICH);
    pointer.offset = rf_memory_access(l, from, RF_SLOT_OFFSET, false, load_offset, from->type);
    for (int i = 0; i < from->address.targets.count; i++) {
        rf_storage *holder = from->address.targets.at[i];
        holder->pointees_read_in = l->b.func;
        pointer.targets = rf_targets_union(l, from->token, pointer.targets, holder->pointees);
    }
    return pointer;
}

// A plain pointer variable is exempt: it is an error in itself for a trip to pass one on.
static void require_lasting(const rf_token *at, const rf_storage *holder, rf_targets pointees) {
    if (holder->type->kind == RF_C_POINTER && !holder->is_sized_late) return;
    for (int i = 0; i < pointees.count; i++)
        if (pointees.at[i]->is_live && pointees.at[i]->made_in.depth > holder->made_in.depth)
            rf_error_at(at,
                        "what a trip of a parallel loop allocates ends with that trip; allocate "
                        "one block before the loop");
}

static void store_pointer(rf_lowerer *l, const rf_lvalue *to, const rf_address *pointer) {
    store_slot(l, to->token, &to->address, RF_SLOT_WHICH, pointer->which);
    rf_memory_access(l, to, RF_SLOT_OFFSET, true, store_offset,
                     &(typed_pointer){to->type, *pointer});
    for (int i = 0; i < to->address.targets.count; i++) {
        rf_storage *holder = to->address.targets.at[i];
        require_lasting(to->token, holder, pointer->targets);
        rf_targets grown = rf_targets_union(l, to->token, holder->pointees, pointer->targets);
        if (grown.count > holder->pointees.count && holder->pointees_read_in == l->b.func)
            l->findings->is_stale = true;
        holder->pointees = grown;
    }
}

static bool is_bit_field(const rf_lvalue *object) {
    return object->member && object->member->bit_count;
}

// The integer that a bit-field lies in.
static rf_dtype carrier_of(const rf_lvalue *field) {
    return field->type->dtype == RF_BOOL ? RF_U8 : field->type->dtype;
}

static rf_instr *load_bit_field(rf_lowerer *l, const rf_lvalue *field) {
    rf_builder *b = &l->b;
    rf_dtype carrier = carrier_of(field);
    int spare = 8 * (int)rf_dtype_size(carrier) - field->member->bit_count;
    rf_instr *bits = load_slot(l, field->token, &field->address, carrier);
    bits = rf_ir_op(b, SHL, bits, rf_ir_int(b, carrier, spare - field->member->first_bit));
    return rf_ir_cast(b, rf_ir_op(b, SHR, bits, rf_ir_int(b, carrier, spare)), field->type->dtype);
}

static void store_bit_field(rf_lowerer *l, const rf_lvalue *field, rf_instr *value) {
    rf_builder *b = &l->b;
    rf_dtype carrier = carrier_of(field);
    int first = field->member->first_bit;
    rf_instr *mask =
        rf_ir_const(b, carrier, UINT64_MAX >> (64 - field->member->bit_count) << first);
    rf_instr *old = load_slot(l, field->token, &field->address, carrier);
    rf_instr *bits = rf_ir_op(b, SHL, rf_ir_cast(b, value, carrier), rf_ir_int(b, carrier, first));
    rf_instr *rest = rf_ir_op(b, AND, old, rf_ir_op(b, NOT, mask));
    store_slot(l, field->token, &field->address, carrier,
               rf_ir_op(b, OR, rest, rf_ir_op(b, AND, bits, mask)));
}

rf_datum rf_memory_load(rf_lowerer *l, const rf_lvalue *from) {
    if (from->type->kind == RF_C_POINTER) return (rf_datum){.address = load_pointer(l, from)};
    if (!from->type->dtype) return (rf_datum){.address = from->address};
    rf_number number = {.type = from->type->dtype};
    if (is_bit_field(from)) return (rf_datum){.number = {number.type, {load_bit_field(l, from)}}};
    for (int i = 0; i < rf_part_count(number.type); i++) {
        rf_address part = moved(l, from->address, rf_ir_int(&l->b, RF_I64, i));
        number.part[i] = load_slot(l, from->token, &part, rf_part_type(number.type));
    }
    return (rf_datum){.number = number};
}

void rf_memory_store(rf_lowerer *l, const rf_lvalue *to, const rf_datum *value) {
    if (!value || rf_ctype_is_aggregate(to->type)) {
        transfer(l, to, value ? &value->address : NULL);
    } else if (to->type->kind == RF_C_POINTER) {
        store_pointer(l, to, &value->address);
    } else if (is_bit_field(to)) {
        store_bit_field(l, to, value->number.part[0]);
    } else {
        for (int i = 0; i < rf_part_count(to->type->dtype); i++) {
            rf_address part = moved(l, to->address, rf_ir_int(&l->b, RF_I64, i));
            store_slot(l, to->token, &part, rf_part_type(to->type->dtype), value->number.part[i]);
        }
    }
}

// ---- Aggregates. `from` is NULL for zeros.

static void transfer_element(rf_lowerer *l, const rf_lvalue *to, const rf_address *from,
                             rf_instr *index) {
    const rf_ctype *element = to->type->base;
    rf_address source = from ? rf_memory_element(l, *from, element, index) : to->address;
    transfer(
        l,
        &(rf_lvalue){to->token, element, NULL, rf_memory_element(l, to->address, element, index)},
        from ? &source : NULL);
}

rf_instr *rf_memory_sweep(rf_lowerer *l, bool may_be_parallel, rf_instr *count) {
    rf_builder *b = &l->b;
    bool is_inner = b->region->owner && b->region->owner->op == RF_OP_FOR;
    rf_instr *loop = rf_ir_for(b, rf_ir_int(b, RF_I64, 0), count, rf_ir_int(b, RF_I64, 1), 0, NULL);
    if (may_be_parallel && !l->threading.depth && !is_inner) loop->bits = RF_FOR_PARALLEL;
    return loop->body[0]->params.at[0];
}

static void transfer_array(rf_lowerer *l, const rf_lvalue *to, const rf_address *from) {
    rf_builder *b = &l->b;
    if (l->wants_constant || rf_size_in_bytes(to->type) <= MAX_UNROLLED_BYTES) {
        for (int64_t i = 0; i < to->type->count; i++)
            transfer_element(l, to, from, rf_ir_int(b, RF_I64, i));
        return;
    }
    rf_instr *count = rf_ir_int(b, RF_I64, to->type->count);
    transfer_element(l, to, from, rf_memory_sweep(l, !rf_memory_is_private(to->address), count));
    rf_ir_close(b);
}

static void transfer_part(rf_lowerer *l, const rf_lvalue *to, const rf_address *from,
                          const rf_member *part) {
    rf_address source = from ? rf_memory_part(l, *from, to->type, part) : to->address;
    transfer(
        l,
        &(rf_lvalue){to->token, part->type, part, rf_memory_part(l, to->address, to->type, part)},
        from ? &source : NULL);
}

// Moves a record as if it were an array of that type.
static void transfer_as(rf_lowerer *l, const rf_lvalue *to, const rf_address *from,
                        const rf_ctype *element) {
    int64_t count = rf_size_in_bytes(to->type) / rf_size_in_bytes(element);
    transfer_part(
        l, to, from,
        &(rf_member){.type = rf_array_type(l->findings->arena, to->token, element, count)});
}

static void transfer_record(rf_lowerer *l, const rf_lvalue *to, const rf_address *from) {
    const rf_record *record = to->type->record;
    bool has_tables = false;
    for (int i = 0; i < to->address.targets.count; i++)
        has_tables |= is_table_of(to->address.targets.at[i], to->type);
    for (int i = 0; from && i < from->targets.count; i++)
        has_tables |= is_table_of(from->targets.at[i], to->type);
    if (!record->overlaps || has_tables) {
        for (int i = 0; i < record->members.count; i++)
            transfer_part(l, to, from, &record->members.at[i]);
        return;
    }
    transfer_as(l, to, from, rf_ctype_of(rf_word_type(to->type)));
    if (record->has_pointers)
        transfer_as(l, to, from,
                    rf_pointer_type(l->findings->arena, to->token, rf_basic_type(RF_C_VOID)));
}

static void transfer(rf_lowerer *l, const rf_lvalue *to, const rf_address *from) {
    if (!rf_size_in_bytes(to->type)) return;
    rf_lower_descend(l, to->token);
    if (to->type->kind == RF_C_ARRAY) {
        transfer_array(l, to, from);
    } else if (to->type->kind == RF_C_RECORD) {
        transfer_record(l, to, from);
    } else {
        rf_datum value = from ? rf_memory_load(l, &(rf_lvalue){to->token, to->type, NULL, *from})
                              : rf_lower_zero(l, to->type);
        rf_memory_store(l, to, &value);
    }
    l->findings->depth--;
}
