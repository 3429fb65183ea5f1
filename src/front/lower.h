// Typed syntax trees to IR. For jobs (see arena.h).
//
// Calls are inlined. A variable that is written, or is an aggregate, gets a *storage*, which
// becomes one IR object for each type of number in it; rf_simplify turns those back into values.
// A pointer is an offset, a number that tells storages apart, and the set of storages that it may
// point to, which is known at compile time. A loop can add to a set that has already been relied
// on, so a function is lowered again until nothing new is learnt.
#ifndef RF_FRONT_LOWER_H
#define RF_FRONT_LOWER_H

#include <rafter/tile.h>

#include "front/unit.h"
#include "ir/number.h"

// Lowers a function of numbers, setting every member of *out.
void rf_lower_function(rf_arena *arena, rf_function *function, rf_scalar_function *out);

// Sets every member of *out. Its functions are in `scratch`, and not yet simplified.
void rf_lower_program(rf_arena *scratch, rf_arena *lasting, const rf_function *function,
                      rf_program_info *out);

// Whether a real expression is constant; if so, its value.
bool rf_constant_bits(const rf_expr *e, uint64_t *bits);
bool rf_constant_real(const rf_expr *e, double *value);

// ---- The rest is shared by the lowering's files.

typedef struct rf_storage rf_storage;

typedef struct {
    int count;
    rf_storage *const *at;
} rf_targets;

typedef struct {
    rf_instr *which;  // An int32: the storage's number, or 0 in a null pointer.
    rf_instr *offset; // An int64, counting the alignment of the type that is pointed to.
    rf_targets targets;
} rf_address;

// A number, a pointer, or an aggregate by its address.
typedef struct {
    rf_number number;
    rf_address address;
} rf_datum;

// Where paths that each bring a value of one type meet.
typedef struct {
    rf_instr *construct;
    const rf_ctype *type;
    rf_datum result;
} rf_join;

typedef struct rf_context rf_context;

// One inlined call.
typedef struct rf_frame rf_frame;
struct rf_frame {
    rf_frame *caller;
    const rf_function *function;
    const rf_token *call;
    rf_dict bindings;
    rf_join returns;
    rf_context *context; // The innermost statement that a jump may leave.
    rf_object *seeking;  // See lower_statement.c.
    bool in_section;     // A critical one, whose updates are made atomic.
};

// What lasts from one attempt at a function to the next.
typedef struct {
    rf_arena *arena;
    rf_dict statics;
    int storage_count, depth;
    int64_t work;
    bool is_stale; // The present attempt has relied on something that has since changed.
} rf_findings;

// What the present attempt at a program takes from its caller.
typedef struct {
    rf_arena *lasting;
    RF_LIST(rf_binding) globals, params;
    RF_LIST(const rf_ctype *) axes; // The array type that declares each extent.
    RF_LIST(rf_storage *) changed;  // Rows whose pointers the function changes.
} rf_interface;

// Who runs the code.
typedef struct {
    int depth;    // Of parallel loops around it.
    bool in_team; // The innermost parallel construct is a region.
    bool repeats; // It is in a serial loop, within the innermost parallel one.

    // See fallback.h.
    const rf_stmt *team;        // The outermost construct of OpenMP around it.
    const rf_stmt *loop;        // The outermost loop whose trips are threads.
    const rf_footprint *proved; // Of the innermost such loop that needed a proof.
    bool is_serial;             // OpenMP's loops run in one thread here.
    bool stays_parallel;        // Some loop around it is parallel, and not OpenMP's.
} rf_threading;

// What `a op= b` has evaluated before it applies its operator.
typedef struct {
    rf_datum previous;      // Of a.
    const rf_expr *operand; // b, if it had to come first.
    rf_datum operand_value;
} rf_assignment;

typedef struct rf_fallbacks rf_fallbacks;

typedef struct {
    rf_builder b;
    rf_findings *findings;
    rf_interface *interface; // NULL in a function of numbers.
    rf_fallbacks *fallbacks; // Likewise.
    rf_threading threading;
    rf_frame *frame;
    bool wants_constant;      // No variable has a value, and no function of the user's runs.
    bool met_unknown;         // Nevertheless, one of those was needed.
    rf_assignment assignment; // The innermost.

    RF_LIST(rf_storage *) automatics; // Each attempt makes them in the same order.
    int automatics_made;
    rf_dtype used_as[RF_MAX_ARGUMENTS]; // Of each weak operand, so far.
} rf_lowerer;

// lower.c

// Guard the limits on inlined code. Each descent is undone by l->findings->depth--.
void rf_lower_descend(rf_lowerer *l, const rf_token *at);
void rf_lower_spend(rf_lowerer *l, const rf_token *at, int64_t work);

// An attempt begins, binds the params in a frame, and returns what that frame's function gives.
void rf_lower_begin(rf_lowerer *l, const char *name);
void rf_lower_return(rf_lowerer *l, rf_frame *frame);

rf_datum rf_lower_call(rf_lowerer *l, const rf_expr *call);
rf_datum rf_lower_inline(rf_lowerer *l, const rf_expr *call, const rf_datum *arguments);
void rf_lower_note_use(rf_lowerer *l, const rf_variable *operand, rf_dtype type);

// Both are called inside `construct`; the first ends the present path, and the second closes it.
rf_join rf_join_new(rf_lowerer *l, const rf_token *at, const rf_ctype *type);
void rf_join_bring(rf_lowerer *l, const rf_token *at, rf_join *join, rf_datum value);
rf_datum rf_join_close(rf_lowerer *l, rf_join *join);

// lower_variable.c

typedef struct {
    bool is_value; // Otherwise the datum is its address.
    rf_datum datum;
} rf_meaning;

// Gives the meaning that it had in the present frame. Either may be NULL.
const rf_meaning *rf_lower_rebind(rf_lowerer *l, const rf_variable *variable,
                                  const rf_meaning *meaning);
rf_address rf_lower_allocate(rf_lowerer *l, const rf_variable *variable, bool starts_unset);

// With `may_be_value`, the variable's scope lies within the present IR region.
void rf_lower_declaration(rf_lowerer *l, const rf_variable *variable, bool may_be_value);
void rf_lower_bind(rf_lowerer *l, rf_frame *frame, const rf_variable *variable, rf_datum value);
rf_datum rf_lower_variable(rf_lowerer *l, const rf_expr *e);
rf_address rf_lower_variable_address(rf_lowerer *l, const rf_expr *e);

// lower_memory.c

rf_address rf_memory_automatic(rf_lowerer *l, const rf_token *at, const char *name,
                               const rf_ctype *type, int64_t bytes);

// It starts as zeros or as its string, and takes constant stores until it is sealed.
rf_storage *rf_memory_constant(rf_lowerer *l, const rf_variable *variable);
const char *rf_memory_seal(rf_storage *storage); // Gives its numbers, or NULL for zeros.
rf_address rf_memory_address(rf_lowerer *l, rf_storage *storage);
rf_address rf_memory_unknown(rf_lowerer *l);

rf_targets rf_targets_union(rf_lowerer *l, const rf_token *at, rf_targets a, rf_targets b);
rf_address rf_memory_part(rf_lowerer *l, rf_address whole, const rf_ctype *type,
                          const rf_member *part);
rf_address rf_memory_element(rf_lowerer *l, rf_address first, const rf_ctype *element,
                             rf_instr *index);
rf_address rf_memory_reinterpret(rf_lowerer *l, const rf_token *at, rf_address address,
                                 const rf_ctype *from, const rf_ctype *to);

// Makes *to point into the storage wherever `from` points into its target of that position.
void rf_memory_redirect(rf_lowerer *l, const rf_token *at, rf_address *to, rf_address from,
                        int position, rf_storage *storage);

// Opens a loop over independent elements, and gives its index.
rf_instr *rf_memory_sweep(rf_lowerer *l, bool may_be_parallel, rf_instr *count);

// An object, which `member` may say is a bit-field.
typedef struct {
    const rf_token *token;
    const rf_ctype *type;
    const rf_member *member;
    rf_address address;
} rf_lvalue;

rf_datum rf_memory_load(rf_lowerer *l, const rf_lvalue *from);
void rf_memory_store(rf_lowerer *l, const rf_lvalue *to, const rf_datum *value); // NULL: zeros.

// lower_expression.c

rf_datum rf_lower_value(rf_lowerer *l, const rf_expr *e);
rf_instr *rf_lower_real(rf_lowerer *l, const rf_expr *e);
rf_lvalue rf_lower_object(rf_lowerer *l, const rf_expr *e);
rf_datum rf_lower_zero(rf_lowerer *l, const rf_ctype *type); // Of a scalar.

// lower_statement.c

void rf_lower_statement(rf_lowerer *l, const rf_stmt *s);
void rf_lower_trip(rf_lowerer *l, const rf_stmt *s, rf_instr *loop); // The body of a loop.

// lower_external.c

rf_parameter rf_external_parameter(rf_lowerer *l, const rf_variable *param, int position);
rf_storage *rf_external_variable(rf_lowerer *l, const rf_variable *variable, const char *image);

// lower_rows.c: before and after the body of a program.

void rf_rows_start(rf_lowerer *l);
void rf_rows_finish(rf_lowerer *l);

// lower_heap.c. Sizes are int64s.

rf_instr *rf_exact_quotient(rf_builder *b, rf_instr *x, int64_t divisor);
void rf_heap_resize(rf_lowerer *l, rf_storage *storage, rf_instr *bytes);
rf_address rf_heap_array(rf_lowerer *l, const rf_variable *variable, rf_instr *bytes);
rf_address rf_heap_allocate(rf_lowerer *l, const rf_expr *call, rf_instr *bytes, bool clears);
void rf_heap_free(rf_lowerer *l, rf_address address);
rf_datum rf_heap_move(rf_lowerer *l, const rf_expr *e, const rf_datum *values);
bool rf_memory_is_private(rf_address address); // Or constant, and of a fixed size.

// lower_parallel.c

void rf_lower_parallel(rf_lowerer *l, const rf_stmt *s);
void rf_lower_region(rf_lowerer *l, const rf_stmt *s);
rf_number rf_clause_identity(rf_builder *b, const rf_clause *clause, rf_dtype type);
rf_op rf_clause_op(const rf_clause *clause, rf_dtype type);

// lower_atomic.c

// memory = memory op operand, computed in the operand's type; or ATOMIC_EXCHANGE or ATOMIC_CAS.
typedef struct {
    rf_op op;
    rf_instr *operand, *expected;
    bool is_reversed;
    bool is_captured; // The old value is wanted.
    bool only_reads;
} rf_update;

rf_number rf_atomic_update(rf_lowerer *l, rf_lvalue object, rf_update update, rf_number operand);
void rf_lower_exclusive(rf_lowerer *l, const rf_stmt *s);
bool rf_lower_update(rf_lowerer *l, const rf_stmt *s); // Atomically; false if it is no update.

// lower_intrinsic.c

rf_datum rf_lower_intrinsic(rf_lowerer *l, const rf_expr *e);
void rf_lower_fail_if(rf_lowerer *l, rf_instr *condition, const char *text);

// lower_tangent.c

rf_datum rf_lower_tangent(rf_lowerer *l, const rf_expr *e);

// lower_tile.c

enum { RF_THREAD_TILE_SHARE = RF_TILE_SHARE / 32 }; // What RF_TILE_SHARE is to a device.

void rf_lower_tile(rf_lowerer *l, const rf_expr *e, const rf_datum *values, rf_instr *lane);

#endif
