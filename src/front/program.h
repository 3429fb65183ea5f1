// A user's function as IR, with what a caller needs to bind arguments to it.
//
// A program depends on its arguments only through rf_elem. The caller checks them all.
#ifndef RF_FRONT_PROGRAM_H
#define RF_FRONT_PROGRAM_H

#include "front/front.h"

typedef enum {
    RF_TAKES_NUMBER,  // double a
    RF_TAKES_NUMBERS, // double a[m][n], double *a, double **a
    RF_TAKES_STRUCT,  // struct s a
    RF_TAKES_STRUCTS  // struct s a[n], struct s *a
} rf_takes;

// A parameter of the C function.
typedef struct {
    const char *name;
    rf_takes takes;
    int64_t struct_size; // On the host, in bytes, if it takes one or several.
    bool has_pointers;   // Its elements are or hold pointers, so host memory cannot stand for it.
} rf_parameter;

typedef enum {
    RF_FROM_ARGUMENT,   // The argument itself, or one member of its structs.
    RF_FROM_ROW_LENGTH, // An int64 param: the extent on `axis` of the array for a `double **`.
    RF_FROM_STATIC,     // A mutable variable of the unit, or one member of it.
    RF_FROM_TEMPORARY,  // Memory from malloc or a local of variable length; it starts unset.
    RF_FROM_LENGTH      // One int64. Storing a count there allocates the next global, a temporary.
} rf_binding_origin;

enum { RF_UNDECLARED = -1, RF_EVERY_AXIS = -1 };

// Memory that keeps its value from call to call. Every program of a unit that uses the variable
// points to the same one.
typedef struct {
    int64_t count;       // Of elements of the binding's type.
    const void *initial; // That many; NULL for zeros.
    void *value;         // The caller's; starts NULL.
} rf_static;

// What stands behind a global or a param of the IR. Complex numbers are one global of twice as many
// parts, or two params.
//
// Structs are stored by member: `struct { float mass, at[3]; } a[n]` gives a global for "mass" of
// extents (n) and one for "at" of extents (n, 3). A member that is a pointer gives a global with
// what it points to, and has no extents. The numbers in a struct that is passed by value are
// params; its arrays may be either.
typedef struct {
    rf_binding_origin origin;
    const char *name; // For messages: "a", "a.mass".
    rf_dtype type;    // Of the elements as C has them, so it may be complex.

    int parameter;      // For the first two origins.
    const char *column; // Of a member, its name in a table: "mass", "box.low". Otherwise NULL.
    int64_t offset;     // Of a member in its struct on the host, in bytes.
    int part;           // Of a param: 1 if it is an imaginary part.
    int axis;           // For RF_FROM_ROW_LENGTH. RF_EVERY_AXIS gives the array's size.

    // Of a global. Each extent is the position of a result of the program's `extents`, or is
    // RF_UNDECLARED, as the first is in `double a[][3]` and all are in `double *a` or `double **a`.
    bool is_const;
    int rank;
    int extents[RF_MAX_RANK];
    rf_static *storage; // For RF_FROM_STATIC.
} rf_binding;

// `func` is simplified and contracted, with every call inlined. In it:
// - A parallel loop of any canonical form is a FOR marked RF_FOR_PARALLEL, which no jump leaves.
//   Loops that a clause collapses are each marked, and directly nested.
// - Scalars declared outside such a loop are ordinary values, so a reduction, declared or not, is a
//   carried value. Its param's `text` is the variable's name. A private variable is a fresh one,
//   and a scalar or small array declared in the loop starts each trip as zeros, so that neither
//   seems to be carried. `omp atomic`, and a declared reduction of an array, on memory are atomics.
// - A local array of fixed size is a private object wherever it is declared (see per_trip),
//   RF_SHARED memory is a shared one, and constant tables are constant ones.
// - An access through a pointer that may point to several objects is a chain of IFs, on integers
//   that travel as ordinary values, with an access to one object in each arm.
// - The results are the parts of the number that the function returns; none for any other type.
typedef struct {
    const rf_func *func;
    const rf_func *extents; // A scalar function of the same params that gives int64s.
    rf_dtype result;        // 0 if `func` has no results.
    int parameter_count;
    const rf_parameter *parameters;
    const rf_binding *globals; // One for each global of `func`, in order.
    const rf_binding *params;  // One for each of its params.
} rf_program_info;

// The function of that name, with `elem` for rf_elem. unit may be NULL. The result lives as long as
// the process; asking again costs one look-up and gives the same address, until the unit changes.
rf_status rf_front_program(rf_unit *unit, const char *name, rf_dtype elem,
                           const rf_program_info **out);

// Adds a C file, read and preprocessed now, creating *unit if it is NULL. Including a path again
// does nothing if the text is the same, and otherwise replaces what it defined.
// `text`, if not NULL, is copied, and stands for the file's contents.
rf_status rf_unit_include(rf_unit **unit, const char *path, const char *text);

// A job (see arena.h): makes every use of the unit fail with that message.
void rf_unit_spoil(rf_unit *unit, const char *failure);

// A job, before the unit is used: a function of rf_elem that its files declare and do not define is
// the lender's of that name. lender may be NULL.
void rf_unit_borrow(rf_unit *unit, rf_unit *lender, const char *name);

#endif
