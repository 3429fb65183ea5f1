#include "passes/shape/shape.h"

#include "passes/passes.h"

enum {
    SLOW_OPERATION = 10,     // A division or a math function, in additions.
    UNKNOWN_TRIPS = 1 << 14, // Taking a long loop for a short one costs far more than the reverse.
    FEW_ELEMENTS = 64,
    MOST_COST = 1 << 30
};

static int64_t bounded(int64_t cost) { return cost < MOST_COST ? cost : MOST_COST; }

static int64_t trips_of(const rf_instr *construct) {
    if (!rf_is_loop(construct)) return 1;
    if (construct->op == RF_OP_LOOP) return UNKNOWN_TRIPS;
    double bounds[RF_FOR_BOUNDS];
    for (int i = 0; i < RF_FOR_BOUNDS; i++) {
        const rf_instr *bound = construct->args[i];
        if (!rf_ir_is_const(bound)) return UNKNOWN_TRIPS;
        bounds[i] = rf_scalar_to_double(bound->type, bound->bits);
    }
    double trips = (bounds[1] - bounds[0]) / bounds[2];
    return trips > MOST_COST ? MOST_COST : trips > 1 ? (int64_t)trips : 1;
}

static int64_t cost_of(const rf_region *region) {
    int64_t cost = 0;
    RF_EACH_INSTR (instr, region) {
        bool slow = rf_ops[instr->op].function ? instr->op != RF_OP_FMA : instr->op == RF_OP_DIV;
        cost += slow ? SLOW_OPERATION : 1;
        for (int i = 0; i < 2 && instr->body[i]; i++)
            cost = bounded(cost + trips_of(instr) * cost_of(instr->body[i]));
    }
    return bounded(cost);
}

typedef struct {
    rf_arena *arena;
    rf_kernel_traits traits;
    bool has_branched;
} survey;

static int64_t runs_of(const rf_instr *instr) {
    int64_t runs = 1;
    for (const rf_instr *around = instr->region->owner; around; around = around->region->owner)
        runs = bounded(runs * trips_of(around));
    return runs;
}

static bool straightens(const survey *s, const rf_instr *instr) {
    rf_op op = instr->op;
    if (rf_is_loop(instr)) return trips_of(instr) < UNKNOWN_TRIPS;
    if (instr->object && instr->object->space == RF_SPACE_PRIVATE)
        return instr->object->count <= FEW_ELEMENTS && !rf_is_atomic_op(op);
    if (rf_ops[op].effect == RF_WRITES)
        return op == RF_OP_STORE || op == RF_OP_FAIL ||
               (op >= RF_OP_ATOMIC_ADD && op <= RF_OP_ATOMIC_MAX);
    bool is_call = op >= RF_OP_CBRT && op <= RF_OP_REMAINDER;
    return !is_call || !s->has_branched;
}

static void note(const rf_instr *instr, void *context) {
    survey *s = context;
    rf_kernel_traits *t = &s->traits;
    rf_op op = instr->op;
    t->has_barriers |= op == RF_OP_BARRIER;
    t->uses_warps |= rf_is_warp_op(op);
    t->needs_whole_warps |= op == RF_OP_WHOLE_WARP;
    t->sees_blocks |= t->has_barriers || t->uses_warps ||
                      (op >= RF_OP_THREAD_ID && op <= RF_OP_BLOCK_COUNT) ||
                      (instr->object && instr->object->space == RF_SPACE_SHARED);
    t->may_spin |= op == RF_OP_ATOMIC_CAS || op == RF_OP_ATOMIC_EXCHANGE;
    t->has_pairs |= rf_starts_pair(instr);
    t->prints |= op == RF_OP_PRINT;
    t->loops |= rf_is_loop(instr);
    t->straightens &= straightens(s, instr);
    s->has_branched |= op == RF_OP_IF;
    if (op == RF_OP_LOAD && instr->object->space == RF_SPACE_GLOBAL) t->loads += runs_of(instr);
    if (op == RF_OP_FAIL) RF_PUSH(s->arena, t->failures, instr);
    rf_dtype type = instr->object ? instr->object->type : instr->type;
    if ((instr->object || rf_is_float(type)) && (int)rf_dtype_size(type) > t->widest)
        t->widest = (int)rf_dtype_size(type);
}

rf_kernel_traits rf_traits_of(rf_arena *arena, const rf_func *kernel) {
    survey s = {
        .arena = arena,
        .traits = {.straightens = true, .widest = sizeof(float), .cost = cost_of(&kernel->body)}};
    rf_ir_walk(&kernel->body, note, &s);
    return s.traits;
}
