// The pointers that stand for a caller's arrays: the rows of a `double **`, and members of a
// struct.
//
// They are computed, unless the function changes them, as it does to pivot or to swap buffers. Then
// they are kept in memory, and on return the elements move to where the pointers say that they are.
#include "front/storage.h"

static rf_instr *zero(rf_lowerer *l) { return rf_ir_int(&l->b, RF_I64, 0); }

static rf_instr *first_value(rf_lowerer *l, const rf_spot *spot) {
    const rf_storage *s = spot->storage;
    if (spot->slot == RF_SLOT_WHICH) return rf_ir_int(&l->b, RF_I32, s->inner->number);
    return s->row_length ? rf_ir_op(&l->b, MUL, spot->index, s->row_length) : zero(l);
}

static rf_spot in_memory(const rf_spot *spot) {
    return (rf_spot){spot->token, spot->storage->pointers, spot->slot, spot->index};
}

static void require_first(rf_lowerer *l, const rf_spot *spot) {
    if (spot->storage->row_length || spot->slot != RF_SLOT_WHICH) return;
    rf_lower_fail_if(l, rf_ir_cast(&l->b, spot->index, RF_BOOL),
                     "only the first of several structs can have a pointer as a member; keep "
                     "indices in them instead");
}

rf_instr *rf_rows_load(rf_lowerer *l, const rf_spot *spot) {
    require_first(l, spot);
    rf_spot kept = in_memory(spot);
    return kept.storage ? rf_spot_load(l, &kept) : first_value(l, spot);
}

static _Noreturn void refuse(const rf_token *at, const rf_storage *rows) {
    rf_error_at(at,
                "the pointers in '%s' stand for the caller's arrays, so they can only be exchanged "
                "with each other; change a local copy instead",
                rows->name);
}

static rf_storage *temporary(rf_lowerer *l, const char *name, const rf_ctype *type) {
    return rf_storage_new(
        l, (rf_storage){
               .kind = RF_STORAGE_TEMPORARY, .name = name, .type = type, .is_sized_late = true});
}

void rf_rows_store(rf_lowerer *l, const rf_spot *spot, rf_instr *value) {
    rf_storage *s = spot->storage;
    if (s->inner->kind != RF_STORAGE_BOUND || s->inner->binding.rank > 2) refuse(spot->token, s);
    if (!s->pointers) {
        rf_storage single = {.name = s->name, .type = s->type, .bytes = rf_size_in_bytes(s->type)};
        s->pointers = s->row_length ? temporary(l, s->name, s->type) : rf_storage_new(l, single);
        s->spare = temporary(l, s->name, s->inner->type);
        s->changed_at = spot->token;
        l->findings->is_stale = true;
    }
    require_first(l, spot);
    rf_spot kept = in_memory(spot);
    rf_spot_store(l, &kept, value);
}

static void start(rf_lowerer *l, rf_storage *rows) {
    rf_builder *b = &l->b;
    rf_spot spot = {rows->changed_at, rows, 0, zero(l)};
    if (rows->row_length) {
        rf_instr *count = rf_ir_op(b, DIV, rows->inner->length, rows->row_length);
        rf_heap_resize(
            l, rows->pointers,
            rf_ir_op(b, MUL, count, rf_ir_int(b, RF_I64, rf_slot_bytes(RF_SLOT_OFFSET))));
        spot.index = rf_memory_sweep(l, true, count);
    }
    for (spot.slot = RF_SLOT_WHICH; spot.slot <= RF_SLOT_OFFSET; spot.slot++)
        rf_rows_store(l, &spot, first_value(l, &spot));
    if (rows->row_length) rf_ir_close(b);
}

void rf_rows_start(rf_lowerer *l) {
    for (int i = 0; i < l->interface->changed.count; i++) start(l, l->interface->changed.at[i]);
}

// ---- Returning

static rf_address pointer_at(rf_lowerer *l, rf_storage *rows, rf_instr *index) {
    rf_lvalue pointer = {rows->changed_at, rows->type, NULL, rf_memory_address(l, rows)};
    pointer.address.offset = index;
    return rf_memory_load(l, &pointer).address;
}

static void require_whole(rf_lowerer *l, const rf_storage *rows, rf_address pointer,
                          rf_instr *length) {
    rf_builder *b = &l->b;
    rf_instr *fits = rf_ir_int(b, RF_BOOL, false), *end = rf_ir_op(b, ADD, pointer.offset, length);
    for (int i = 0; i < pointer.targets.count; i++) {
        const rf_storage *s = pointer.targets.at[i];
        if (!s->length || s->type->dtype != rows->inner->type->dtype)
            refuse(rows->changed_at, rows);
        rf_instr *is_meant = rf_ir_op(b, EQ, pointer.which, rf_ir_int(b, RF_I32, s->number));
        rf_instr *inside =
            rf_ir_apply(b, rows->row_length ? RF_OP_LE : RF_OP_EQ, (rf_instr *[]){end, s->length});
        fits = rf_ir_op(b, OR, fits, rf_ir_op(b, AND, is_meant, inside));
    }
    fits = rf_ir_op(b, AND, fits, rf_ir_op(b, LE, zero(l), pointer.offset));
    rf_lower_fail_if(
        l, rf_ir_op(b, NOT, fits),
        "on return, a pointer that stands for one of the caller's arrays must point to "
        "another of the same size");
}

// Copies a caller's array to its spare, by way of the pointers, or copies it back.
static void move(rf_lowerer *l, rf_storage *rows, bool is_back) {
    rf_builder *b = &l->b;
    const rf_ctype *part = rf_real_type(rows->inner->type);
    rf_instr *length = rows->inner->length;
    rf_address single = {0};
    if (!rows->row_length) {
        single = pointer_at(l, rows, zero(l));
        if (!is_back) require_whole(l, rows, single, length);
        rf_ir_if(b, rf_ir_op(b, NE, single.which, rf_ir_int(b, RF_I32, rows->inner->number)));
    }
    if (!is_back)
        rf_heap_resize(l, rows->spare,
                       rf_ir_op(b, MUL, length, rf_ir_int(b, RF_I64, rf_size_in_bytes(part))));
    rf_instr *index = rf_memory_sweep(l, true, length);
    rf_lvalue own = {rows->changed_at, part, NULL, rf_memory_address(l, rows->inner)}, spare = own;
    spare.address = rf_memory_element(l, rf_memory_address(l, rows->spare), part, index);
    if (!is_back && rows->row_length) {
        own.address = pointer_at(l, rows, rf_ir_op(b, DIV, index, rows->row_length));
        require_whole(l, rows, own.address, rows->row_length);
        index = rf_ir_op(b, REM, index, rows->row_length);
    } else if (!is_back) {
        own.address = single;
    }
    own.address = rf_memory_element(l, own.address, part, index);
    rf_datum value = rf_memory_load(l, is_back ? &spare : &own);
    rf_memory_store(l, is_back ? &own : &spare, &value);
    rf_ir_close(b);
    if (!rows->row_length) rf_ir_close(b);
}

void rf_rows_finish(rf_lowerer *l) {
    for (int is_back = 0; is_back < 2; is_back++)
        for (int i = 0; i < l->interface->changed.count; i++)
            move(l, l->interface->changed.at[i], is_back);
}
