// C's types, laid out as on the host. For jobs (see arena.h).
#ifndef RF_FRONT_TYPE_H
#define RF_FRONT_TYPE_H

#include "base/dict.h"
#include "front/token.h"

typedef struct rf_ctype rf_ctype;
typedef struct rf_variable rf_variable;
typedef struct rf_signature rf_signature;

// Arithmetic types come first, by rank; each signed integer has its unsigned one just after it.
typedef enum {
    RF_C_BOOL,
    RF_C_CHAR,
    RF_C_SCHAR,
    RF_C_UCHAR,
    RF_C_SHORT,
    RF_C_USHORT,
    RF_C_INT,
    RF_C_UINT,
    RF_C_LONG,
    RF_C_ULONG,
    RF_C_LLONG,
    RF_C_ULLONG,
    RF_C_BFLOAT,
    RF_C_HALF,
    RF_C_FLOAT,
    RF_C_DOUBLE,
    RF_C_LONG_DOUBLE, // Only literals have it, and they are read as doubles.
    RF_C_COMPLEX_FLOAT,
    RF_C_COMPLEX_DOUBLE,
    RF_C_COMPLEX_LONG_DOUBLE,
    RF_C_VOID,
    RF_C_POINTER,
    RF_C_ARRAY,
    RF_C_RECORD,
    RF_C_FUNCTION
} rf_ckind;

typedef struct {
    const rf_token *name; // NULL for an anonymous struct or union.
    const rf_ctype *type;
    int64_t offset;
    int first_bit, bit_count; // Of a bit-field, within a value of its type; otherwise 0.
} rf_member;

// A struct or union.
typedef struct {
    const rf_token *tag; // May be NULL.
    bool is_union, is_complete;
    bool overlaps; // Somewhere in it is a union or a bit-field.
    bool has_pointers;
    RF_LIST(rf_member) members;
    rf_dict named;          // The positions of the members that have names.
    RF_LIST(int) anonymous; // Those of the rest.
    int64_t bits, align;
    int64_t declared_align; // Less, if its members' typedefs ask for less.
    int depth;
} rf_record;

enum { RF_UNKNOWN_COUNT = -1 };

struct rf_ctype {
    rf_ckind kind;
    rf_dtype dtype; // Of an arithmetic type; otherwise 0.
    bool is_const;
    int depth;
    const rf_ctype *base; // What is pointed to, the element, or the result.
    int64_t count;        // Of an array's elements, or RF_UNKNOWN_COUNT.
    rf_variable *extent;  // Holds the count of a variable-length array.
    int64_t asked_align;  // By a typedef, or 0.
    rf_record *record;
    rf_signature *signature;
};

const rf_ctype *rf_basic_type(rf_ckind kind); // Up to RF_C_VOID.
const rf_ctype *rf_ctype_of(rf_dtype dtype);

// A pointer, array or function type, checked against the limits.
const rf_ctype *rf_derive_type(rf_arena *arena, const rf_token *at, rf_ctype type);
const rf_ctype *rf_pointer_type(rf_arena *arena, const rf_token *at, const rf_ctype *base);
const rf_ctype *rf_array_type(rf_arena *arena, const rf_token *at, const rf_ctype *base,
                              int64_t count);
const rf_ctype *rf_qualify(rf_arena *arena, const rf_ctype *type, bool is_const);

// Places the member after those that the record has. A member with no name that is no record only
// takes up room.
void rf_record_add(rf_arena *arena, const rf_token *at, rf_record *record, rf_member member,
                   int64_t align);
void rf_record_align(rf_record *record, int64_t align);

// The member of that name, or the anonymous member that holds it, or NULL.
const rf_member *rf_record_find(const rf_record *record, const rf_token *name);

int64_t rf_size_in_bytes(const rf_ctype *type); // 0 if incomplete or variable.
int64_t rf_alignment(const rf_ctype *type);     // Its own, which is the unit of pointers to it.
int64_t rf_declared_alignment(const rf_ctype *type); // A typedef may ask for another.
void rf_require_storable(const rf_token *at, const rf_ctype *type);
bool rf_is_long_double(const rf_ctype *type);
bool rf_has_overlaps(const rf_ctype *type);
bool rf_has_pointers(const rf_ctype *type);
bool rf_has_variable_size(const rf_ctype *type);
const rf_ctype *rf_innermost(const rf_ctype *type); // Under all array types.

bool rf_types_compatible(const rf_ctype *a, const rf_ctype *b); // Outer qualifiers aside.
bool rf_elements_alike(const rf_ctype *a, const rf_ctype *b);   // Made of the same numbers.

const rf_ctype *rf_integer_promotion(const rf_ctype *type);
const rf_ctype *rf_usual_conversion(const rf_ctype *a, const rf_ctype *b);
const rf_ctype *rf_real_type(const rf_ctype *type);
const rf_ctype *rf_complex_type(const rf_ctype *type);

static inline bool rf_ctype_is_integer(const rf_ctype *t) { return t->kind <= RF_C_ULLONG; }
static inline bool rf_ctype_is_scalar(const rf_ctype *t) {
    return t->dtype || t->kind == RF_C_POINTER;
}
static inline bool rf_ctype_is_aggregate(const rf_ctype *t) {
    return t->kind == RF_C_ARRAY || t->kind == RF_C_RECORD;
}

#endif
