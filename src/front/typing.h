// Builds expressions, checking their operands and making conversions explicit. The rules are C's,
// or in RF_MAP NumPy's. For jobs (see arena.h).
#ifndef RF_FRONT_TYPING_H
#define RF_FRONT_TYPING_H

#include "front/parse.h"

rf_expr *rf_typed_node(rf_parser *p, rf_expr_kind kind, const rf_token *at, const rf_ctype *type,
                       rf_expr *a, rf_expr *b);
rf_expr *rf_typed_integer(rf_parser *p, const rf_token *at, rf_ckind kind, int64_t value);
rf_expr *rf_typed_float(rf_parser *p, const rf_token *at, rf_ckind kind, double value);
rf_expr *rf_typed_variable(rf_parser *p, const rf_token *at, rf_variable *variable);
rf_expr *rf_typed_string(rf_parser *p, const rf_token *at, const rf_ctype *unit, const void *bytes,
                         int64_t count);

// ---- Conversions

rf_expr *rf_typed_value(rf_parser *p, rf_expr *e);  // Arrays decay, and bit-fields widen.
rf_expr *rf_typed_number(rf_parser *p, rf_expr *e); // Likewise, and it must be arithmetic.
rf_expr *rf_typed_cast(rf_parser *p, rf_expr *e, const rf_ctype *type);
rf_expr *rf_typed_condition(rf_parser *p, rf_expr *e);
rf_expr *rf_typed_truth(rf_parser *p, rf_expr *e); // A bool, as what a comparison gives.

// In RF_MAP, makes it weak, and of the widest type of its kind.
rf_expr *rf_typed_weak(rf_parser *p, rf_expr *e);

// ---- Arithmetic

rf_expr *rf_typed_operation(rf_parser *p, const rf_token *at, rf_op op, const rf_ctype *type,
                            rf_expr *a, rf_expr *b);
rf_expr *rf_typed_unary(rf_parser *p, const rf_token *at, rf_expr *a); // The token is + - ~ or !.
rf_expr *rf_typed_binary(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b);
rf_expr *rf_typed_logical(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b);
rf_expr *rf_typed_choice(rf_parser *p, const rf_token *at, rf_expr *a, rf_expr *b, rf_expr *c);
rf_expr *rf_typed_comma(rf_parser *p, rf_expr *a, rf_expr *b); // Of two values.

// ---- Objects and calls

rf_expr *rf_typed_size(rf_parser *p, const rf_token *at, const rf_ctype *type, int64_t unit);
rf_expr *rf_typed_address(rf_parser *p, const rf_token *at, rf_expr *a);
rf_expr *rf_typed_dereference(rf_parser *p, const rf_token *at, rf_expr *a);
rf_expr *rf_typed_member(rf_parser *p, const rf_token *name, rf_expr *a);
rf_expr *rf_typed_part(rf_parser *p, const rf_token *at, rf_expr *a, bool imaginary);
rf_expr *rf_typed_pointer_binary(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a,
                                 rf_expr *b);
const rf_ctype *rf_typed_common_pointer(const rf_token *at, const rf_expr *a, const rf_expr *b);
rf_expr *rf_typed_assign(rf_parser *p, const rf_token *at, rf_expr *a, rf_expr *b);
rf_expr *rf_typed_update(rf_parser *p, const rf_token *at, rf_op op, rf_expr *a, rf_expr *b);
void rf_typed_check_count(const rf_token *name, int wanted, int given);
rf_expr *rf_typed_call(rf_parser *p, const rf_token *at, rf_function *function, int count,
                       rf_expr **arguments);

#endif
