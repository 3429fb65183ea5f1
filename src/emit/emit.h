// IR to text: one printer for the C family, which a dialect's table of spellings steers.
//
// The source calls its types bool, i8 ... i64, u8 ... u64, f32 and f64, which the prelude defines,
// and vectors f32x4 and so on. A half is its bits, in a u16.
#ifndef RF_EMIT_EMIT_H
#define RF_EMIT_EMIT_H

#include "ir/ir.h"

// Sets of element types.
#define RF_TYPE(name) (1u << RF_##name)
enum {
    RF_TYPES_32 = RF_TYPE(I32) | RF_TYPE(U32),
    RF_TYPES_64 = RF_TYPE(I64) | RF_TYPE(U64),
    RF_TYPES_NARROW = RF_TYPE(I8) | RF_TYPE(U8) | RF_TYPE(I16) | RF_TYPE(U16),
    RF_TYPES_INTEGER = RF_TYPES_NARROW | RF_TYPES_32 | RF_TYPES_64,
    RF_TYPES_REAL = RF_TYPE(F32) | RF_TYPE(F64),
    RF_TYPES_ALL = 0xffff
};

enum { RF_ALL_VECTORS = 2 | 4 | 8 | 16 | 32 | 64 };

// An expression with exactly the meaning that ops.h gives the operation, for every input. In it,
//   $0 ... $3 are the operands: names, elements or bracketed literals, free to be repeated. For a
//             memory operation, $0 is the element itself, such as m1[v7];
//   $t $e     are the result's type (for a STORE, the value's) and its element type;
//   $a        is the first operand's type;
//   $n $b     are the lanes and bytes of $t;
//   $s        is the dialect's suffix for $e;
//   $f $g     are the operation's name in <math.h> for $e and for doubles, such as sinf and sin;
//   $q        is the address space of a memory operation's object;
//   $x $i     are the axis of a thread position, as x, y or z and as 0, 1 or 2. In a
//             memory operation, $i is 1 if the object is `passing`, or 2 for `whole_lines`.
//
// A dialect must spell:
// - BITCAST of scalars; CLZ and POPCOUNT of u32 and u64; MULHI of u64; ATOMIC_CAS, for the
//   types that are to have atomics;
// - the thread positions, BARRIER and the warp operations that it has; any PRINT, as a function's
// name;
// - LOAD and STORE of vectors; with `simd`, ANY.
// A masked LOAD or STORE of consecutive lanes is spelled `from` bool, and a gather or scatter from
// the type of its index. Its operands are the first element (for the latter, of the object), the
// mask, as wide as the elements, then any value, and then any vector of indices.
// The rest has a portable form, which a spelling overrides. For math that is `math`, below.
typedef struct {
    rf_op op;
    unsigned types;   // Of the result; of the operands for a comparison, STORE or ANY.
    const char *text; // NULL ends a table.
    unsigned from;    // For a CAST, BITCAST, MATCH or MMA, the first operand's types; 0 for any.
    unsigned bytes;   // The sizes of the vectors (the wider, in a CAST), or-ed; 0 for scalars.
} rf_spelling;

// How the source tells where in the user's C each of its statements came from.
typedef enum { RF_PLACES_UNTOLD, RF_PLACES_AS_COMMENTS, RF_PLACES_AS_DIRECTIVES } rf_places;

typedef struct {
    // Starts the source. A line that begins "// rf_name:" starts a helper, which lasts until the
    // next such line and is left out unless that text, rf_name, is in the kernel or a later helper.
    const char *prelude;

    const rf_spelling *tables[6]; // The first spelling that fits is used.
    const char *math;             // A call of a <math.h> function, up to its bracket: "$f".
    const char *suffixes[RF_DTYPE_END];

    // The kernel's declaration, up to its bracket. Its globals and then its params follow.
    const char *head;
    const char *bounded_head; // If any, used when a block is known to have $n threads, in shape $0.
    const char *opening;      // If any, its first statement. Globals may change until then.
    const char *first_params; // If any, declared before the globals.
    bool takes_offsets;       // Each global is followed by the byte at which it starts, as a u64.

    // If not 0, only so many globals are parameters, with the `binding` of $i = 1, 2, ... Binding 0
    // is a block in constant memory, with eight bytes for each param and then for the address of
    // each further global, and a spare eight.
    int bound_globals;
    const char *binding;

    // By space, what precedes an object's type, with a space. A global that is only read also gets
    // `const`, and, with no `opening`, every global __restrict__. Constants are declared at file
    // scope, the others in the kernel.
    const char *qualifiers[RF_SPACE_CONSTANT + 1];
    const char *spaces[RF_SPACE_CONSTANT + 1]; // For $q.

    // If any, takes the place of that for constants of which neighbouring threads always read the
    // same element, up to so many bytes in all.
    const char *broadcast_qualifier;
    int64_t broadcast_bytes;

    // If not 0, local objects beyond this many bytes lie in `char *rf_scratch`, aligned to 64.
    int64_t stack_bytes;

    // If not 0, shared objects that together take more than this all lie in rf_scratch.
    int64_t shared_bytes;

    // If not 0, a kernel that has more once it is lowered is refused.
    int64_t most_shared_bytes;

    // If any, the STORE of a whole register to a `passing` global. It is weakly ordered.
    const char *streaming_store;

    // If any, an ATOMIC_ADD of the integer 0, by which threads poll.
    const char *atomic_load;

    const char *vector_type;  // Declares the vector type $t.
    const char *vector_value; // Initialises one from the list $0. NULL for "{$0}".
    const char *vector_lane;  // Reads lane $i, or $h in hexadecimal, of $0. NULL for "$0[$i]".
    int vector_bytes;         // The widest; a longer vector is held in several.
    bool simd;                // Vectors also have the arithmetic of GNU C's.

    bool forbids_racy_loads; // So even a guess at what atomics are changing must be atomic.
    bool lacks_doubles;      // A kernel that has any is refused.
    bool emulates_warps;     // It spells no warp operation, and its barriers forgive no absence.

    bool lacks_goto;

    // Its ATOMIC_ADD of 64 bits leaves the right total, but gives only the low half of the old
    // value.
    bool adds_in_halves;

    rf_places places;
} rf_dialect;

// A job (see arena.h): appends the kernel's source, which depends on no value's id and, unless it
// tells places, on no name. Gives the bytes of rf_scratch that it needs.
int64_t rf_emit(rf_text *source, const rf_dialect *dialect, const rf_func *kernel);

void rf_emit_line_directive(rf_text *source, int line, const char *file); // Also a job.

#endif
