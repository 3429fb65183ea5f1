// Units of source, read when they are first needed. For jobs (see arena.h).
#ifndef RF_FRONT_UNIT_H
#define RF_FRONT_UNIT_H

#include "front/ast.h"
#include "front/program.h"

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

// What a unit declares, with one type for rf_elem. Each included file is a unit of its own.
struct rf_module {
    rf_arena arena;
    rf_unit *unit;
    rf_dtype elem;
    bool is_shipped;
    const rf_token *file;    // All its tokens, if it is an included file.
    const rf_token *packing; // The `#pragma pack` that is in force.
    RF_LIST(const rf_token *) pushed_packings;
    rf_names scope;
    rf_dict failures;    // By name: why a declaration that mentions it could not be read.
    rf_dict fixed;       // By variable: what rf_is_state has found.
    rf_dict mentions;    // By word: where the file has it. Empty until it is needed.
    const char *failure; // Why none of it could.
    rf_module *next;
};

rf_module *rf_unit_read(rf_unit *unit, rf_dtype elem); // unit may be NULL.
uint64_t rf_unit_version(const rf_unit *unit);         // Changes whenever a name's meaning may.

// The function that is defined under that name in the module's RF_CODE or, failing that, in the
// latest of the files included with it; or NULL. One file does not see another's static functions.
rf_function *rf_module_link(const rf_module *module, const char *name, size_t length);
// Whether an included file or RF_CODE defines such a function for all the others to call.
bool rf_module_exports(const rf_module *module, const char *name, size_t length);
rf_function *rf_unit_function(rf_unit *unit, const char *name, rf_dtype elem); // Or an error.

// Gives the error of any declaration that mentions the name and could not be read.
void rf_require_readable(const rf_module *module, const char *name, size_t length);

// Whether it is a file's variable that may change.
bool rf_is_state(const rf_variable *variable);

// What lasts of a file's variable, or of the part of it that the binding names.
rf_static *rf_state_of(const rf_variable *variable, const rf_binding *binding, rf_static fresh);

// The function that a shipped source defines under that name, or NULL.
rf_function *rf_shipped_function(const char *source, const char *name, rf_dtype elem);

#endif
