// The typed syntax tree. Every conversion in it is explicit.
#ifndef RF_FRONT_AST_H
#define RF_FRONT_AST_H

#include "front/front.h"
#include "front/type.h"

typedef struct rf_expr rf_expr;
typedef struct rf_stmt rf_stmt;
typedef struct rf_function rf_function;
typedef struct rf_names rf_names;

// One step of an initialiser: a value, or with none zeros, for a part of a variable.
typedef struct {
    rf_member part;
    rf_expr *value;
} rf_initial;

struct rf_variable {
    const rf_token *token;
    const char *name;
    const rf_ctype *type;
    bool is_static;     // At file scope, static or extern, or a string.
    bool is_defined;    // Of a static one: it is not merely declared.
    bool needs_storage; // It is assigned to, or its address is taken.
    bool is_operand;    // Of RF_MAP.
    bool weak;          // An operand that is a C number.
    const void *bytes;  // Of a string.
    RF_LIST(rf_initial) initial;
};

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
    bool weak;           // In RF_MAP: it adopts the type of what it meets.
    bool adopts;         // A cast by which a weak number does so.
    bool gives_previous; // An assignment that is a++ or a--.
    bool reads_previous;
    const rf_token *token;
    const rf_ctype *type;
    rf_expr *a, *b, *c;
    const rf_member *member;
    union {
        uint64_t bits[2]; // Of each part of a literal.
        rf_variable *variable;
        rf_stmt *body;
        struct {
            rf_function *function; // NULL in the name of a built-in one.
            rf_expr **arguments;
        };
    };
};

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
    RF_STMT_RETURN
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
    rf_unit *unit;
    const rf_token *definition; // The brace that opens its body; NULL if it is only declared.
    bool is_shipped;

    // These are set when it is first called.
    rf_stmt *body;
    const char *failure;
    RF_LIST(rf_stmt *) labels;
    int return_count;
};

#endif
