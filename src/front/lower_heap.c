// Memory whose size is found at run time, and moving it in bulk.
//
// Serial code gets a temporary from the caller. A trip of a parallel loop cannot, so it gets a
// private storage of a fixed capacity.
#include <assert.h>

#include "front/storage.h"

enum { TRIP_CAPACITY = 4096, DEEPEST_FACTOR = 8 };

// x / divisor, if x is evidently a multiple of it; otherwise NULL.
static rf_instr *evident_quotient(rf_builder *b, rf_instr *x, int64_t divisor, int depth) {
    assert(x);
    if (divisor == 1) return x;
    if (rf_ir_is_const(x))
        return (int64_t)x->bits % divisor ? NULL
                                          : rf_ir_int(b, x->type, (int64_t)x->bits / divisor);
    if (depth == DEEPEST_FACTOR) return NULL;
    bool keeps_bits = x->op == RF_OP_CAST && rf_is_integer(x->args[0]->type) &&
                      rf_dtype_size(x->args[0]->type) == sizeof(int64_t);
    if (!keeps_bits && x->op != RF_OP_NEG && x->op != RF_OP_MUL) return NULL;
    for (int i = x->arg_count - 1; i >= 0; i--) {
        rf_instr *args[] = {x->args[0], x->args[x->arg_count - 1]};
        args[i] = evident_quotient(b, args[i], divisor, depth + 1);
        if (args[i]) return rf_ir_rebuild(b, x, NULL, args);
    }
    return NULL;
}

rf_instr *rf_exact_quotient(rf_builder *b, rf_instr *x, int64_t divisor) {
    rf_instr *sum = rf_ir_int(b, RF_I64, 0), *term;
    while (x->op == RF_OP_ADD && (term = evident_quotient(b, x->args[1], divisor, 0))) {
        sum = rf_ir_op(b, ADD, term, sum);
        x = x->args[0];
        assert(x);
    }
    term = evident_quotient(b, x, divisor, 0);
    return rf_ir_op(b, ADD, term ? term : rf_ir_op(b, DIV, x, rf_ir_int(b, RF_I64, divisor)), sum);
}

// ---- Allocation

static void set_live(rf_lowerer *l, const rf_storage *storage, rf_instr *is_live) {
    rf_ir_store(&l->b, storage->is_live, rf_ir_int(&l->b, RF_I64, 0), is_live, NULL);
}

static rf_instr *is_live(rf_lowerer *l, const rf_storage *storage) {
    return rf_ir_load(&l->b, storage->is_live, rf_ir_int(&l->b, RF_I64, 0), 1, NULL);
}

static rf_instr *count_in(rf_lowerer *l, rf_instr *bytes, int slot) {
    return rf_exact_quotient(&l->b, bytes, rf_slot_bytes(slot));
}

// The global that takes a temporary's length comes just before it.
void rf_heap_resize(rf_lowerer *l, rf_storage *storage, rf_instr *bytes) {
    for (int slot = 0; slot < RF_SLOT_COUNT; slot++) {
        if (!(storage->slots >> slot & 1)) continue;
        int id = rf_storage_object(l, storage, slot)->id;
        rf_ir_store(&l->b, l->b.func->objects.at[id - 1], rf_ir_int(&l->b, RF_I64, 0),
                    count_in(l, bytes, slot), NULL);
    }
}

static void clear_slots(rf_lowerer *l, rf_storage *storage, rf_instr *bytes) {
    for (int slot = 0; slot < RF_SLOT_COUNT; slot++) {
        if (!(storage->slots >> slot & 1)) continue;
        rf_instr *index =
            rf_memory_sweep(l, storage->kind == RF_STORAGE_TEMPORARY, count_in(l, bytes, slot));
        rf_object *object = rf_storage_object(l, storage, slot);
        rf_ir_store(&l->b, object, index, rf_ir_const(&l->b, object->type, 0), NULL);
        rf_ir_close(&l->b);
    }
}

static rf_storage *reserve(rf_lowerer *l, const rf_token *at, const char *name,
                           const rf_ctype *type, rf_instr *bytes) {
    rf_builder *b = &l->b;
    rf_storage fresh = {.kind = RF_STORAGE_TEMPORARY, .name = name, .type = type};
    if (l->threading.depth) {
        bool is_known = rf_ir_is_const(bytes) && bytes->bits <= RF_MAX_AUTOMATIC_BYTES;
        fresh.kind = RF_STORAGE_PRIVATE;
        fresh.bytes = is_known ? (int64_t)bytes->bits : TRIP_CAPACITY;
        rf_lower_fail_if(l, rf_ir_op(b, LT, rf_ir_int(b, RF_I64, fresh.bytes), bytes),
                         "in a parallel loop, an array whose size is not a constant must be within "
                         "the limit of 4 KiB; give it a constant size");
    }
    rf_storage *storage = rf_storage_in_turn(l, fresh);
    storage->is_sized_late = true;
    if (rf_has_overlaps(storage->type)) rf_storage_pack(l, at, storage);
    if (storage->kind == RF_STORAGE_TEMPORARY) rf_heap_resize(l, storage, bytes);
    return storage;
}

rf_address rf_heap_array(rf_lowerer *l, const rf_variable *variable, rf_instr *bytes) {
    return rf_memory_address(l, reserve(l, variable->token, variable->name, variable->type, bytes));
}

rf_address rf_heap_allocate(rf_lowerer *l, const rf_expr *call, rf_instr *bytes, bool clears) {
    rf_builder *b = &l->b;
    rf_storage *storage = reserve(l, call->token, call->text, rf_basic_type(RF_C_VOID), bytes);
    // Each call has one block of memory, which it can only give out again once it is free.
    storage->is_live = rf_ir_object(b, (rf_object){.space = RF_SPACE_PRIVATE,
                                                   .type = RF_BOOL,
                                                   .count = 1,
                                                   .name = call->text,
                                                   .per_trip = l->threading.depth > 0});
    if (l->threading.repeats)
        rf_lower_fail_if(l, is_live(l, storage),
                         "this allocates again before its last block is freed; allocate one block "
                         "for all the rows");
    set_live(l, storage, rf_ir_int(b, RF_BOOL, true));
    if (clears) clear_slots(l, storage, bytes);
    return rf_memory_address(l, storage);
}

void rf_heap_free(rf_lowerer *l, rf_address address) {
    rf_builder *b = &l->b;
    for (int i = 0; i < address.targets.count; i++) {
        const rf_storage *storage = address.targets.at[i];
        if (!storage->is_live || storage->made_by != b->func) continue;
        rf_instr *is_other = rf_ir_op(b, NE, address.which, rf_ir_int(b, RF_I32, storage->number));
        set_live(l, storage, rf_ir_op(b, AND, is_live(l, storage), is_other));
    }
}

// ---- memcpy and memset

bool rf_memory_is_private(rf_address address) {
    for (int i = 0; i < address.targets.count; i++)
        if (address.targets.at[i]->kind > RF_STORAGE_CONSTANT ||
            address.targets.at[i]->is_sized_late)
            return false;
    return true;
}

// The number whose every byte is that one.
static rf_datum repeated(rf_builder *b, rf_instr *byte, rf_dtype type) {
    rf_dtype part = rf_part_type(type), word = rf_integer_type(rf_dtype_size(part), false);
    rf_instr *bits = rf_ir_op(b, MUL, rf_ir_cast(b, rf_ir_cast(b, byte, RF_U8), word),
                              rf_ir_int(b, word, 0x0101010101010101));
    bits = (part == RF_BOOL ? rf_ir_cast : rf_ir_bitcast)(b, bits, part);
    return (rf_datum){.number = {type, {bits, bits}}};
}

static void move_elements(rf_lowerer *l, const rf_expr *e, const rf_datum *values, bool copies) {
    rf_builder *b = &l->b;
    const rf_ctype *element = rf_innermost(e->arguments[0]->type->base);
    int64_t size = rf_size_in_bytes(element);
    rf_instr *bytes = rf_ir_cast(b, values[2].number.part[0], RF_I64);
    rf_instr *filler = values[1].number.part[0];
    if (!size || (copies ? !rf_elements_alike(element, e->arguments[1]->type->base)
                         : !element->dtype && !(rf_ir_is_const(filler) && !filler->bits)))
        rf_error_at(e->token, "a device cannot move this memory as bytes; use pointers of the "
                              "elements' own type, or a loop");
    if (!evident_quotient(b, bytes, size, 0))
        rf_lower_fail_if(
            l, rf_ir_cast(b, rf_ir_op(b, REM, bytes, rf_ir_int(b, RF_I64, size)), RF_BOOL),
            "the size is not a whole number of elements");
    rf_lvalue to = {e->token, element, NULL, values[0].address}, from = to;
    rf_instr *index = rf_memory_sweep(l, true, rf_exact_quotient(b, bytes, size));
    to.address = rf_memory_element(l, to.address, element, index);
    rf_datum value = {0};
    if (copies) {
        from.address = rf_memory_element(l, values[1].address, element, index);
        value = rf_memory_load(l, &from);
    } else if (element->dtype) {
        value = repeated(b, filler, element->dtype);
    }
    rf_memory_store(l, &to, copies || element->dtype ? &value : NULL);
    rf_ir_close(b);
}

rf_datum rf_heap_move(rf_lowerer *l, const rf_expr *e, const rf_datum *values) {
    rf_datum untyped[3];
    bool is_private = true;
    for (int i = 0; i < RF_LEN(untyped); i++) {
        const rf_ctype *element = e->arguments[i]->type->base;
        untyped[i] = values[i];
        if (!element) continue;
        is_private &= rf_memory_is_private(values[i].address);
        untyped[i].address =
            rf_memory_reinterpret(l, e->token, values[i].address, element, e->type->base);
    }
    if (is_private) return rf_lower_inline(l, e, untyped);
    move_elements(l, e, values, e->arguments[1]->type->base != NULL);
    return untyped[0];
}
