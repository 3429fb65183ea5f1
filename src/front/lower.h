// Typed syntax trees to IR. For jobs (see arena.h).
//
// Calls are inlined. A variable that is written, or is an aggregate, gets a *storage*, which
// becomes one IR object for each type of number in it; rf_simplify turns those back into values.
// A pointer is an offset, a number that tells storages apart, and the set of storages that it may
// point to, which is known at compile time. A loop can add to a set that has already been relied
// on, so a function is lowered again until nothing new is learnt.
#ifndef RF_FRONT_LOWER_H
#define RF_FRONT_LOWER_H

#include "front/ast.h"
#include "ir/number.h"

// Lowers a function of numbers, setting every member of *out.
void rf_lower_function(rf_arena *arena, rf_function *function, rf_scalar_function *out);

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
};

// What lasts from one attempt at a function to the next.
typedef struct {
    rf_arena *arena;
    rf_dict statics;
    int storage_count, depth;
    int64_t work;
    bool is_stale; // The present attempt has relied on something that has since changed.
} rf_findings;

typedef struct {
    rf_builder b;
    rf_findings *findings;
    rf_frame *frame;
    bool wants_constant; // No variable has a value, and no function of the user's runs.
    bool met_unknown;    // Nevertheless, one of those was needed.
    rf_datum previous;   // For RF_EXPR_PREVIOUS.

    RF_LIST(rf_storage *) automatics; // Each attempt makes them in the same order.
    int automatics_made;
    rf_dtype used_as[RF_MAX_ARGUMENTS]; // Of each weak operand, so far.
} rf_lowerer;

// lower.c

// Guard the limits on inlined code. Each descent is undone by l->findings->depth--.
void rf_lower_descend(rf_lowerer *l, const rf_token *at);
void rf_lower_spend(rf_lowerer *l, const rf_token *at, int64_t work);

rf_datum rf_lower_call(rf_lowerer *l, const rf_expr *call);
void rf_lower_note_use(rf_lowerer *l, const rf_variable *operand, rf_dtype type);

// Both are called inside `construct`; the first ends the present path, and the second closes it.
rf_join rf_join_new(rf_lowerer *l, const rf_token *at, const rf_ctype *type);
void rf_join_bring(rf_lowerer *l, const rf_token *at, rf_join *join, rf_datum value);
rf_datum rf_join_close(rf_lowerer *l, rf_join *join);

// lower_variable.c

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
void rf_memory_seal(rf_storage *storage);
rf_address rf_memory_address(rf_lowerer *l, rf_storage *storage);
rf_address rf_memory_unknown(rf_lowerer *l);

rf_targets rf_targets_union(rf_lowerer *l, const rf_token *at, rf_targets a, rf_targets b);
rf_address rf_memory_part(rf_lowerer *l, rf_address whole, const rf_ctype *type,
                          const rf_member *part);
rf_address rf_memory_reinterpret(rf_lowerer *l, rf_address address, const rf_ctype *from,
                                 const rf_ctype *to);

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
rf_datum rf_lower_zero(rf_lowerer *l, const rf_ctype *type); // Of a scalar.

// lower_statement.c

void rf_lower_statement(rf_lowerer *l, const rf_stmt *s);

#endif
