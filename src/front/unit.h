// Units of source, read when they are first needed. For jobs (see arena.h).
#ifndef RF_FRONT_UNIT_H
#define RF_FRONT_UNIT_H

#include "front/ast.h"

// What a name means. One member is set.
typedef struct {
    const rf_ctype *type;
    rf_variable *variable;
    rf_function *function;
    rf_expr *constant;
} rf_symbol;

// One scope.
struct rf_names {
    rf_names *outer;
    rf_dict symbols, tags;
};

typedef struct rf_piece rf_piece;

struct rf_unit {
    rf_arena arena;
    rf_piece *unread; // In rising order.
    size_t bytes;
    rf_names scope;
    rf_dict failures;    // By name: why a declaration that mentions it could not be read.
    const char *failure; // Why a whole piece could not.
    const char *shipped; // The source, if it ships with Rafter.
    rf_dtype elem;
    rf_unit *next;
};

void rf_unit_read(rf_unit *unit);

// The function that a shipped source defines under that name, or NULL.
rf_function *rf_shipped_function(const char *source, const char *name, rf_dtype elem);

#endif
