// The typed syntax tree. Every conversion in it is explicit.
#ifndef RF_FRONT_AST_H
#define RF_FRONT_AST_H

#include "front/front.h"
#include "front/type.h"

typedef struct rf_expr rf_expr;
typedef struct rf_stmt rf_stmt;
typedef struct rf_function rf_function;
typedef struct rf_names rf_names;
typedef struct rf_module rf_module;

// One step of an initialiser: a value, or with none zeros, for a part of a variable.
typedef struct {
    rf_member part;
    rf_expr *value;
} rf_initial;

struct rf_variable {
    const rf_token *token;
    const char *name;
    const rf_ctype *type;
    bool is_static;              // At file scope, static or extern, or a string.
    bool is_defined;             // Of a static one: it is not merely declared.
    bool needs_storage;          // It is assigned to, or its address is taken.
    bool is_operand;             // Of RF_MAP.
    bool weak;                   // An operand that is a C number.
    bool is_shared;              // RF_SHARED.
    const void *bytes;           // Of a string.
    const rf_ctype *declared;    // Of a parameter that is written as an array.
    rf_module *file;             // Of a static one that an included file defines.
    const rf_module *definer;    // Of a static one: where its definition was begun.
    const rf_token *thread_mark; // Where it is declared threadprivate.
    RF_LIST(rf_initial) initial;
};

// Which operation it is, where there are several, is in the expression's `op`.
typedef enum {
    RF_INTRINSIC_POSITION,
    RF_INTRINSIC_WARP_SIZE,
    RF_INTRINSIC_WARP_LANE,
    RF_INTRINSIC_BARRIER,
    RF_INTRINSIC_POLL,    // BALLOT or MATCH; OR for any, and AND for all.
    RF_INTRINSIC_SHUFFLE, // SHUFFLE or SHUFFLE_XOR; SUB for up, and ADD for down.
    RF_INTRINSIC_ATOMIC,  // As in rf_update.
    RF_INTRINSIC_TILE,    // LOAD, STORE or MMA.
    RF_INTRINSIC_SAY,     // PRINT or FAIL, with `text`.
    RF_INTRINSIC_TANGENT, // See lower_tangent.c.
    RF_INTRINSIC_CLOCK,
    RF_INTRINSIC_TEAM, // THREAD_ID in it, BLOCK_DIM for its size, or BLOCK_COUNT for the largest.
    RF_INTRINSIC_ALLOCATE,
    RF_INTRINSIC_FREE,
    RF_INTRINSIC_MOVE // memcpy or memset, which `function` does in bytes.
} rf_intrinsic;

// a, b and c are the operands.
typedef enum {
    RF_EXPR_LITERAL,
    RF_EXPR_VARIABLE,
    RF_EXPR_COMPOUND,    // Initialises `variable`, and is that.
    RF_EXPR_DEREFERENCE, // *a
    RF_EXPR_MEMBER,      // a.member, or a part of a complex number.
    RF_EXPR_ADDRESS,     // &a, or what the array a decays to.
    RF_EXPR_ASSIGN,      // a = b, where no b is zeros.
    RF_EXPR_PREVIOUS,    // Within b of an assignment: what its a held.
    RF_EXPR_CALL,
    RF_EXPR_INTRINSIC,
    RF_EXPR_STATEMENTS, // Runs `body`, then gives a, if there is one.
    RF_EXPR_FUNCTION,   // The name of one, which can only be called.

    // These start by evaluating a.
    RF_EXPR_CAST,
    RF_EXPR_OPERATION, // `op`. Its operands have one type, but some may be its real type.
    RF_EXPR_COMPLEX,   // a + b i
    RF_EXPR_MODULUS,   // |a|, for a complex number.
    RF_EXPR_NORM,      // Its square.
    RF_EXPR_ADVANCE,   // The pointer a, moved by b times the alignment of what it points to.
    RF_EXPR_DISTANCE,  // The b that would move b to a.
    RF_EXPR_CHOICE,    // a ? b : c, and so && and ||.
    RF_EXPR_COMMA
} rf_expr_kind;

struct rf_expr {
    rf_expr_kind kind;
    rf_op op;
    rf_intrinsic intrinsic;
    bool weak;           // In RF_MAP: it adopts the type of what it meets.
    bool adopts;         // A cast by which a weak number does so.
    bool is_written;     // A cast that the source spells out.
    bool gives_previous; // An assignment that is a++ or a--.
    bool reads_previous;
    const rf_token *token;
    const rf_ctype *type;
    rf_expr *a, *b, *c;
    const rf_member *member;
    const rf_stmt *extents; // A block that declares those of the types that it names, or NULL.
    union {
        uint64_t bits[2]; // Of each part of a literal.
        rf_variable *variable;
        rf_stmt *body;
        struct {
            rf_function *function; // NULL in the name of a built-in one.
            rf_expr **arguments;
            int argument_count;
            const char *text;
            const char *remedy; // If RF_MAP cannot run it.
        };
    };
};

typedef struct rf_footprint rf_footprint; // See independence.h.

// The head of a parallel loop.
typedef struct {
    const rf_expr *counter, *first, *bound, *stride;
    rf_op test;         // LT, LE or NE.
    bool rises;         // The counter is the lesser in that test.
    bool subtracts;     // The stride.
    bool is_for_team;   // It is shared among the threads of a region that is already running.
    bool keeps_counter; // Its last value is seen after the loop.
    const rf_footprint *footprint; // Unless the trips are promised to be independent.
} rf_range;

// Gives a variable a new meaning for the length of a statement.
typedef struct {
    enum {
        RF_CLAUSE_PRIVATE, // A fresh one.
        RF_CLAUSE_SCRATCH, // A pointer to a fresh block, allocated as the old one was.
        RF_CLAUSE_COPY,    // One that starts as the old.
        RF_CLAUSE_TOTAL,   // Likewise, and is copied back at the end.
        RF_CLAUSE_TERM,    // One that starts as the identity, and is combined with the old.
        RF_CLAUSE_SECTION  // Memory, into which each store is combined.
    } kind;
    const rf_expr *name;
    rf_op op;
    bool is_logical; // && and || are MIN and MAX of truth values.
} rf_clause;
typedef RF_LIST(rf_clause) rf_clauses;

typedef enum {
    RF_EXCLUDES_SECTION,
    RF_EXCLUDES_UPDATE,
    RF_EXCLUDES_READ,
    RF_EXCLUDES_WRITE
} rf_exclusion;

typedef enum {
    RF_STMT_EXPRESSION,
    RF_STMT_DECLARATION,
    RF_STMT_BLOCK,
    RF_STMT_IF,
    RF_STMT_LOOP,
    RF_STMT_SWITCH,
    RF_STMT_LABEL, // Also a case. It stands alone in its block, before what it labels.
    RF_STMT_GOTO,
    RF_STMT_BREAK,
    RF_STMT_CONTINUE,
    RF_STMT_RETURN,
    RF_STMT_REGION,   // What a pragma covers, unless that is a parallel loop.
    RF_STMT_EXCLUSIVE // An atomic statement or a critical section.
} rf_stmt_kind;

struct rf_stmt {
    rf_stmt_kind kind;
    const rf_token *first, *last;
    const rf_place *place;
    rf_stmt *parent; // NULL for the body of a function or of a statement expression.
    rf_expr *value;  // Or the condition, which a loop may lack.
    rf_expr *step;
    rf_stmt *body, *otherwise; // Blocks.
    RF_LIST(rf_stmt *) items;
    rf_variable *variable;
    rf_stmt *target;    // Of a goto, its label. Of a case, its switch. Of a switch, its default.
    uint64_t low, high; // The values of a case.
    bool tests_last, is_continued; // Of a loop.
    rf_range *range;               // Of a parallel one.
    rf_clauses around, within;     // For the whole of it, and for each trip or a region.
    bool starts_team;              // Of a region.
    bool is_openmp;                // Of either.
    const char *serial_reason;     // Why its pragma needs one thread, and the remedy; or NULL.
    rf_exclusion exclusion;

    int first_label, end_label; // Those of the function's labels that are in it.
    bool is_entered;            // Some jump lands in it from outside it.
    bool is_reentered;          // That jump goes backward in the block that it is an item of.
};

struct rf_signature {
    RF_LIST(rf_variable *) params;
    rf_stmt *extents; // Declares those of the params' variable-length arrays.
    rf_names *scope;
    bool is_variadic;
};

struct rf_function {
    const char *name;
    const rf_ctype *type;
    rf_module *module;
    const rf_token *definition; // The brace that opens its body; NULL if it is only declared.
    bool is_shipped, is_internal;

    // These are set when it is first called.
    rf_stmt *body;
    const char *failure;
    RF_LIST(rf_stmt *) labels;
    int return_count;
    bool is_for_team; // It has such a loop outside any region of its own.
};

#endif
