// Literals, lanes, memory and jumps, against the interpreter.
#include "emit/trial.h"

enum { COUNT = 2 * RF_MAX_LANES };

// One of each size, and each that is held in a special way.
static const rf_dtype types[] = {RF_BOOL, RF_I8, RF_F16, RF_F32, RF_I64};

static rf_instr *integer(trial *t, int64_t value) { return rf_ir_int(&t->b, RF_I32, value); }

static rf_object *samples(trial *t, rf_dtype type, int first) {
    uint64_t values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = sample(type, first + i);
    return add_global(t, "samples", type, COUNT, values, -1);
}

static rf_instr *some_vector(trial *t, rf_dtype type, int first) {
    return rf_ir_load(&t->b, samples(t, type, first), integer(t, 3), t->setup.lanes, NULL);
}

// With an untouched element on each side.
static void keep(trial *t, const char *name, rf_instr *value) {
    rf_ir_store(&t->b, add_global(t, name, value->type, value->lanes + 2, NULL, -1), integer(t, 1),
                value, NULL);
}

static void literals(trial *t) {
    for (rf_dtype type = RF_BOOL; type <= RF_F64; type++) {
        enum { LITERALS = EDGE_SAMPLES + 4 };
        rf_object *out = add_global(t, "literal */ \"\n", type, LITERALS, NULL, -1);
        for (int i = 0; i < LITERALS; i++)
            rf_ir_store(&t->b, out, integer(t, i), rf_ir_const(&t->b, type, sample(type, i)), NULL);
        keep(t, "param", add_param(t, type, sample(type, EDGE_SAMPLES + 1)));
        keep(t, "splat",
             rf_ir_splat(&t->b, rf_ir_const(&t->b, type, sample(type, 1)), t->setup.lanes));
        samples(t, type, 0);
        rf_object *table =
            rf_ir_object(&t->b, (rf_object){.space = RF_SPACE_CONSTANT,
                                            .type = type,
                                            .count = COUNT,
                                            .data = t->globals.at[t->globals.count - 1].initial});
        rf_instr *index = open_vector_loop(t, COUNT);
        rf_ir_store(&t->b, add_global(t, "table", type, COUNT, NULL, -1), index,
                    rf_ir_load(&t->b, table, index, t->setup.lanes, NULL), NULL);
        rf_ir_close(&t->b);
    }
}

static void moves(trial *t) {
    rf_builder *b = &t->b;
    int lanes = t->setup.lanes;
    for (int i = 0; i < RF_LEN(types); i++) {
        rf_instr *x = some_vector(t, types[i], 0), *y = some_vector(t, types[i], 100);
        rf_instr *reversed[RF_MAX_LANES];
        for (int lane = 0; lane < lanes; lane++)
            reversed[lanes - 1 - lane] = rf_ir_pick(b, x, lane, 1, 1);
        keep(t, "pack", rf_ir_pack(b, lanes, reversed));
        if (lanes < RF_MAX_LANES) keep(t, "zip", rf_ir_zip(b, x, y));
        for (int count = lanes / 2; count > 1; count /= 2) {
            keep(t, "high", rf_ir_pick(b, x, lanes - count, 1, count));
            keep(t, "middle", rf_ir_pick(b, y, 1, 1, count));
            keep(t, "spaced", rf_ir_pick(b, y, 1, lanes / count, count));
        }
    }
    keep(t, "lane", rf_ir_lane_id(b, RF_F32, lanes));
    rf_instr *lane = rf_ir_lane_id(b, RF_I32, lanes);
    rf_instr *each = rf_ir_for(b, integer(t, 0), integer(t, COUNT), integer(t, 1), 0, NULL)
                         ->body[0]
                         ->params.at[0];
    rf_ir_store(b, add_global(t, "any", RF_BOOL, COUNT, NULL, -1), each,
                rf_ir_any(b, rf_ir_op(b, EQ, lane, each)), NULL);
    rf_ir_close(b);
}

// Lanes that are masked off point far outside any mapping.
static void masks_and_gathers(trial *t) {
    rf_builder *b = &t->b;
    int lanes = t->setup.lanes;
    rf_instr *mask = some_vector(t, RF_BOOL, 200), *wild = rf_ir_int(b, RF_I64, INT64_C(1) << 58);
    rf_instr *near = rf_ir_op(b, AND, some_vector(t, RF_I64, 300), rf_ir_int(b, RF_I64, lanes));
    near = rf_ir_op(b, ADD, near,
                    rf_ir_op(b, SHR, rf_ir_lane_id(b, RF_I64, lanes), rf_ir_int(b, RF_I64, 1)));
    rf_instr *indices[] = {
        integer(t, 5),
        rf_ir_cast(b, near, RF_U32),
        rf_ir_op(b, SELECT, mask, near, wild),
        wild,
        integer(t, 7),
        rf_ir_cast(b, near, RF_I32),
        rf_ir_op(b, SELECT, mask, rf_ir_cast(b, near, RF_I32), integer(t, INT32_MAX))};
    rf_instr *masks[] = {
        mask, NULL, mask, add_param(t, RF_BOOL, false), add_param(t, RF_BOOL, true), NULL, mask};
    for (int i = 0; i < RF_LEN(types); i++) {
        rf_instr *value = some_vector(t, types[i], 400);
        for (int k = 0; k < RF_LEN(indices); k++) {
            keep(t, "load", rf_ir_load(b, samples(t, types[i], 0), indices[k], lanes, masks[k]));
            rf_ir_store(b, add_global(t, "store", types[i], COUNT, NULL, -1), indices[k], value,
                        masks[k]);
        }
    }
}

static void atomics(trial *t) {
    rf_builder *b = &t->b;
    enum { PAIRS = COUNT * COUNT };
    uint64_t *values = RF_NEW(&t->arena, uint64_t, PAIRS);
    rf_instr *i = rf_ir_for(b, integer(t, 0), integer(t, PAIRS), integer(t, 1), 0, NULL)
                      ->body[0]
                      ->params.at[0];
    for (rf_dtype type = RF_I8; type <= RF_F64; type++) {
        for (int k = 0; k < PAIRS; k++) values[k] = sample(type, k / COUNT);
        rf_instr *added =
            rf_ir_load(b, samples(t, type, 0), rf_ir_op(b, REM, i, integer(t, COUNT)), 1, NULL);
        rf_instr *old = rf_ir_atomic(b, RF_OP_ATOMIC_ADD,
                                     add_global(t, "sum", type, PAIRS, values, 0), i, added);
        rf_ir_store(b, add_global(t, "old", type, PAIRS, NULL, -1), i, old, NULL);
    }
    rf_ir_close(b);
}

// Carried values take each other's places, and a large private object goes through scratch memory.
static void rotation(trial *t) {
    rf_builder *b = &t->b;
    rf_instr *start[3];
    for (int i = 0; i < 3; i++) start[i] = some_vector(t, RF_I64, 100 * i);
    rf_object *large =
        rf_ir_object(b, (rf_object){.space = RF_SPACE_PRIVATE, .type = RF_I64, .count = 1 << 21});
    rf_instr *loop = rf_ir_for(b, integer(t, 0), add_param(t, RF_I32, 9), integer(t, 1), 3, start);
    rf_instr **x = loop->body[0]->params.at + 1;
    rf_ir_store(b, large, rf_ir_op(b, MUL, x[-1], integer(t, 500000)), x[0], NULL);
    rf_ir_if(b, rf_ir_op(b, EQ, x[-1], integer(t, 4)));
    rf_ir_exit(b, loop, 3, (rf_instr *[]){x[1], x[0], x[2]});
    rf_ir_close(b);
    rf_ir_next(b, loop, 3, (rf_instr *[]){x[1], x[2], x[0]});
    rf_ir_close(b);
    for (int i = 0; i < 3; i++) keep(t, "carried", loop->results[i]);
    keep(t, "private", rf_ir_load(b, large, add_param(t, RF_I32, 2000000), t->setup.lanes, NULL));
}

int main(int argc, char **argv) {
    static const trial_kind kinds[] = {{"literals", literals},
                                       {"moves", moves},
                                       {"masks_and_gathers", masks_and_gathers},
                                       {"atomics", atomics},
                                       {"rotation", rotation}};
    return run_trials(argc, argv, RF_LEN(kinds), kinds);
}
