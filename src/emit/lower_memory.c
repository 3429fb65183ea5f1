// The portable forms of masked, gathered and scattered accesses: a loop over lanes.
#include "emit/lower.h"
#include "emit/spelling.h"

// `value` is NULL for a load, and `mask` is NULL if there is none.
typedef struct {
    rf_object *object;
    rf_instr *index, *value, *mask;
    int lanes;
} access;

// Where a vector of bools is a mask of all ones, bools in memory are bytes.
static rf_dtype stored_type(const rf_lowering *l, rf_dtype type) {
    return type == RF_BOOL && l->dialect->simd ? RF_U8 : type;
}

static rf_object *staging(rf_lowering *l, rf_stage stage, rf_dtype type) {
    rf_object **object = &l->staging[stage][type];
    if (!*object)
        *object = rf_ir_object(
            l->b, (rf_object){.space = RF_SPACE_PRIVATE, .type = type, .count = RF_MAX_LANES});
    return *object;
}

static rf_object *spill(rf_lowering *l, rf_stage stage, rf_instr *x) {
    x = rf_lower_cast(l, x, stored_type(l, x->type));
    rf_object *object = staging(l, stage, x->type);
    rf_ir_store(l->b, object, rf_ir_int(l->b, RF_I32, 0), x, NULL);
    return object;
}

static rf_instr *unmasked(rf_builder *b, access a) {
    if (!a.value) return rf_ir_load(b, a.object, a.index, a.lanes, NULL);
    rf_ir_store(b, a.object, a.index, a.value, NULL);
    return NULL;
}

// The index and any mask are scalars.
static rf_instr *all_or_nothing(rf_builder *b, access a) {
    if (!a.mask) return unmasked(b, a);
    rf_instr *branch = rf_ir_if(b, a.mask), *loaded = unmasked(b, a);
    if (loaded) {
        rf_ir_exit(b, branch, 1, &loaded);
        rf_ir_else(b);
        rf_instr *zero = rf_ir_splat(b, rf_ir_const(b, loaded->type, 0), a.lanes);
        rf_ir_exit(b, branch, 1, &zero);
    }
    rf_ir_close(b);
    return loaded ? branch->results[0] : NULL;
}

static rf_instr *lane_by_lane(rf_lowering *l, access a) {
    rf_builder *b = l->b;
    rf_object *indices = a.index->lanes > 1 ? spill(l, RF_STAGE_INDEX, a.index) : NULL;
    rf_object *masks = a.mask ? spill(l, RF_STAGE_MASK, rf_ir_splat(b, a.mask, a.lanes)) : NULL;
    rf_object *values =
        a.value ? spill(l, RF_STAGE_VALUE, a.value) : staging(l, RF_STAGE_VALUE, a.object->type);
    rf_dtype type = a.index->type;
    rf_instr *zero = rf_ir_int(b, type, 0);
    rf_instr *loop =
        rf_ir_for(b, zero, rf_ir_int(b, type, a.lanes), rf_ir_int(b, type, 1), 0, NULL);
    rf_instr *lane = loop->body[0]->params.at[0];
    access one = {.object = a.object, .lanes = 1};
    one.index = indices ? rf_ir_load(b, indices, lane, 1, NULL) : rf_ir_op(b, ADD, a.index, lane);
    if (masks) one.mask = rf_lower_cast(l, rf_ir_load(b, masks, lane, 1, NULL), RF_BOOL);
    if (a.value) one.value = rf_ir_load(b, values, lane, 1, NULL);
    rf_instr *loaded = all_or_nothing(b, one);
    if (loaded) rf_ir_store(b, values, lane, loaded, NULL);
    rf_ir_close(b);
    return loaded ? rf_ir_load(b, values, zero, a.lanes, NULL) : NULL;
}

static bool is_spelled(const rf_lowering *l, access a) {
    return rf_find_spelling(l->dialect, a.value ? RF_OP_STORE : RF_OP_LOAD, a.object->type,
                            a.index->lanes > 1 ? a.index->type : RF_BOOL, a.lanes);
}

static rf_instr *in_some_lanes(rf_lowering *l, access a) {
    if (!is_spelled(l, a)) return lane_by_lane(l, a);
    if (!a.value) return rf_ir_load(l->b, a.object, a.index, a.lanes, a.mask);
    rf_ir_store(l->b, a.object, a.index, a.value, a.mask);
    return NULL;
}

// Masks are mostly full, and only a load that the machine can mask costs less than finding out.
static rf_instr *in_consecutive_lanes(rf_lowering *l, access a) {
    if (!a.value && is_spelled(l, a)) return in_some_lanes(l, a);
    rf_builder *b = l->b;
    rf_instr *branch = rf_ir_if(b, rf_ir_any(b, rf_ir_op(b, NOT, a.mask)));
    for (int side = 0; side < 2; side++) {
        if (side) rf_ir_else(b);
        rf_instr *loaded = side ? unmasked(b, a) : in_some_lanes(l, a);
        rf_ir_exit(b, branch, !a.value, &loaded);
    }
    rf_ir_close(b);
    return a.value ? NULL : branch->results[0];
}

rf_instr *rf_lower_access(rf_lowering *l, const rf_instr *like, rf_object *object,
                          rf_instr *const *args) {
    bool stores = like->op == RF_OP_STORE;
    object->type = stored_type(l, object->type);
    access a = {.object = object, .index = args[0], .lanes = like->lanes};
    if (stores) a.value = rf_lower_cast(l, args[1], object->type);
    if (like->arg_count > 1 + stores) a.mask = rf_unsplat(args[1 + stores]);
    bool whole = a.index->lanes == 1 && (!a.mask || a.mask->lanes == 1);
    rf_instr *loaded = whole                 ? all_or_nothing(l->b, a)
                       : a.index->lanes == 1 ? in_consecutive_lanes(l, a)
                                             : in_some_lanes(l, a);
    return loaded ? rf_lower_cast(l, loaded, like->type) : NULL;
}
