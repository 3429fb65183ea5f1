// Typed SSA with structured control flow.
//
// There are no pointers, structs, complex numbers or calls here: memory is a set of named, typed
// objects with element indices, and the rest is flattened or inlined by whoever builds a function.
// A finished function is never changed; a pass builds a new one (see copy.h).
//
// Control flow is a tree of regions. Each ends in a jump: EXIT leaves an enclosing construct and
// gives its results, and NEXT starts an enclosing loop's next trip and gives its carried values.
// So break, continue, return and forward goto are all one thing. A value is visible in the rest of
// its own region, nested regions included, and nowhere else.
#ifndef RF_IR_IR_H
#define RF_IR_IR_H

#include "base/text.h"
#include "ir/ops.h"

enum { RF_MAX_LANES = 64 };

typedef struct rf_instr rf_instr;
typedef struct rf_region rf_region;

// Where an instruction came from. It outlives every function that points to it.
typedef struct {
    const char *file, *function;
    const char *statement; // Its text, shortened.
    int line;
} rf_place;

typedef enum {
    RF_SPACE_GLOBAL,  // Bound at launch. One that is written overlaps no other.
    RF_SPACE_SHARED,  // One for each block of threads; starts unset.
    RF_SPACE_PRIVATE, // One for each thread; starts unset.
    RF_SPACE_CONSTANT // `data`, never written.
} rf_space;

typedef struct {
    int id; // Its place in the function's list.
    rf_space space;
    rf_dtype type; // A bool takes one byte, which is 0 or 1.
    int64_t count; // Of elements; 0 for a global, whose size comes with the launch.
    const void *data;
    const char *name; // For people; may be NULL.
    bool written;     // Kept up by the builder.
    bool per_trip;    // A private one declared in a parallel loop, whose trips do not share it.
    bool passing;     // A global that is read once, and should not displace others from a cache.
    bool whole_lines; // A global whose lines of memory several blocks read at once, a part each.
    bool tallies;     // Of what an ATOMIC_ADD on it gives, only the low 32 bits matter.
} rf_object;

// An instruction, and the value that it gives.
struct rf_instr {
    rf_op op;
    rf_dtype type; // 0 if it gives no value.
    int lanes;     // 1, or a power of two up to RF_MAX_LANES. On a STORE, those stored.
    int id;        // Unique in the function, and below its value_count.
    int arg_count, result_count;
    rf_instr **args;
    uint64_t bits;      // CONST: the value. PARAM, RESULT: its position. Otherwise see build.h.
    rf_object *object;  // Of a memory operation.
    const char *text;   // Of a PRINT or FAIL. Of a loop's PARAM, its variable's name, if known.
    rf_instr *target;   // Of a jump, where NULL is the function; for a RESULT, its construct.
    rf_region *body[2]; // Of a construct; only IF has the second.
    rf_instr **results; // Of a construct.
    const rf_place *place;
    rf_region *region; // Where it is defined. Constants are in no list, and visible everywhere.
    rf_instr *next;
};

struct rf_region {
    rf_instr *owner; // NULL for a function's body.
    RF_LIST(rf_instr *) params;
    rf_instr *first, *last;
    bool open; // Being built.
};

// A scalar function, or a kernel. A kernel gives no results; it is launched with its globals, in
// the order of `objects`, and then its body's params.
typedef struct {
    const char *name;
    rf_region body;
    RF_LIST(rf_object *) objects;
    int result_count;
    rf_dtype *result_types;
    int value_count;
    int block_threads;  // In a kernel, the threads that each block will have; 0 if not known.
    int block_shape[3]; // How they lie, unless that is all along x.
} rf_func;

#define RF_EACH_INSTR(instr, region) \
    for (const rf_instr *instr = (region)->first; instr; (instr) = (instr)->next)

static inline bool rf_ir_is_const(const rf_instr *value) { return value->op == RF_OP_CONST; }

static inline int rf_count_globals(const rf_func *func) {
    int count = 0;
    for (int i = 0; i < func->objects.count; i++)
        count += func->objects.at[i]->space == RF_SPACE_GLOBAL;
    return count;
}

// 0 if it is not known.
static inline int rf_block_extent(const rf_func *kernel, int axis) {
    if (kernel->block_shape[0]) return kernel->block_shape[axis];
    return axis && kernel->block_threads ? 1 : kernel->block_threads;
}

// Calls `visit` on each instruction under the region, in order, a construct before its bodies.
void rf_ir_walk(const rf_region *region, void (*visit)(const rf_instr *, void *), void *context);

// What its shared objects take, each rounded up to RF_SHARED_ALIGNMENT.
enum { RF_SHARED_ALIGNMENT = 16 };
int64_t rf_shared_bytes(const rf_func *func);

// These are for jobs (see arena.h). A function that fails the verifier is a fault in Rafter.
void rf_ir_verify(const rf_func *func);
void rf_ir_print(rf_text *text, const rf_func *func);

// "`x[i] = 0` (heat.c:12, in step)"
const char *rf_ir_place_text(rf_arena *arena, const rf_func *func, const rf_instr *instr);

#endif
