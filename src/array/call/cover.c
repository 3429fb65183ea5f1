// Proves that a launch overwrites an array whole, so that its old value need not be uploaded.
#include "array/call/frame.h"

enum { CONSTANT = 3, TERMS, DEEPEST = 12 };

// A factor for the thread's place on each axis, and a constant. They wrap, as indices do.
typedef struct {
    uint64_t factor[TERMS];
} affine;

typedef struct {
    const rf_task *task;
    const rf_scalar *slots;
} launch;

static bool is_constant(const affine *a) { return !(a->factor[0] | a->factor[1] | a->factor[2]); }

static bool is_affine(const launch *l, const rf_instr *value, int depth, affine *out) {
    *out = (affine){0};
    if (!depth || !rf_is_integer(value->type) || rf_dtype_size(value->type) < 4) return false;
    rf_scalar number = {.bits = value->bits};
    affine x, y;
    switch (value->op) {
    case RF_OP_GLOBAL_ID: out->factor[value->bits] = 1; return true;
    case RF_OP_CAST: return is_affine(l, value->args[0], depth - 1, out);
    case RF_OP_ADD:
    case RF_OP_MUL:
        if (!is_affine(l, value->args[0], depth - 1, &x) ||
            !is_affine(l, value->args[1], depth - 1, &y))
            return false;
        for (int i = 0; i < TERMS; i++)
            out->factor[i] = value->op == RF_OP_ADD ? x.factor[i] + y.factor[i]
                             : is_constant(&x)      ? x.factor[CONSTANT] * y.factor[i]
                                                    : x.factor[i] * y.factor[CONSTANT];
        return value->op == RF_OP_ADD || is_constant(&x) || is_constant(&y);
    case RF_OP_PARAM:
        number = l->slots[l->task->operands.at[l->task->global_count + (int)value->bits].slot];
        break;
    case RF_OP_CONST: break;
    default: return false;
    }
    out->factor[CONSTANT] = rf_scalar_cast(number.bits, value->type, RF_U64);
    return !number.node;
}

// Each thread has the element at its row-major place in the grid.
static bool counts_threads(const affine *index, const rf_thread_grid *grid, int64_t count) {
    uint64_t stride = 1;
    for (int axis = 0; axis < 3; stride *= (uint64_t)grid->threads[axis++])
        if (grid->threads[axis] > 1 && index->factor[axis] != stride) return false;
    return index->factor[CONSTANT] == 0 && stride == (uint64_t)count;
}

static bool reads(const rf_instr *instr, const void *object) {
    return instr->object == object && instr->op != RF_OP_STORE;
}

bool rf_task_covers(const rf_task *task, const rf_thread_grid *grid, const rf_scalar *slots,
                    int global, int64_t count) {
    const rf_func *func = task->kernel.func;
    const rf_object *object = func->objects.at[global];
    bool covers = false, all_get_here = true;
    RF_EACH_INSTR (instr, &func->body) {
        if (rf_holds_any(instr, reads, object)) return false;
        affine index;
        covers |= all_get_here && instr->object == object &&
                  is_affine(&(launch){task, slots}, instr->args[0], DEEPEST, &index) &&
                  counts_threads(&index, grid, count);
        all_get_here &= !rf_can_escape(instr);
    }
    return covers && count <= INT32_MAX;
}
