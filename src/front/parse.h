// Tokens to typed syntax trees, by recursive descent. For jobs (see arena.h).
#ifndef RF_FRONT_PARSE_H
#define RF_FRONT_PARSE_H

#include "front/unit.h"

// Declares what the tokens declare. Function bodies are only skipped, and a declaration that
// cannot be read is an error only for those who use its names.
void rf_parse_file(rf_module *module, rf_token *tokens);

void rf_parse_body(rf_function *function); // Unless that has been done.

// An RF_MAP expression, as a function of its operands. Only its places are put in `lasting`.
rf_function *rf_parse_map(rf_arena *arena, rf_arena *lasting, rf_module *module,
                          const char *expression, const char *names, int count,
                          const rf_operand_type *types);

// ---- The rest is shared by the parser's files.

typedef struct {
    rf_arena *arena, *lasting;
    rf_module *module;
    const rf_token *token; // The next.
    rf_names *scope;
    int depth, operations;
    bool in_table;           // The initialiser of a static variable, which never runs.
    bool in_operand_of_type; // Of sizeof or typeof, which takes over the extents that it declares.
    bool in_condition;       // Of an #if, where a truth is a long long.
    bool in_map;             // NumPy's rules hold instead of C's.

    rf_function *function; // NULL at file scope.
    rf_stmt *block, *loop, *selection;
    bool in_team, in_kernels; // The second is OpenACC's.
    bool reads_clock;
    rf_dict labels;
    RF_LIST(rf_stmt *) gotos;
} rf_parser;

// parse.c

static inline bool rf_parse_at(const rf_parser *p, const char *spelling) {
    return rf_token_is(p->token, spelling);
}
static inline bool rf_parse_accept(rf_parser *p, const char *spelling) {
    return rf_parse_at(p, spelling) && p->token++;
}
_Noreturn void rf_parse_expected(const rf_parser *p, const char *what);
void rf_parse_expect(rf_parser *p, const char *spelling);
const rf_token *rf_parse_name(rf_parser *p);
void rf_parse_descend(rf_parser *p); // Undone by p->depth--.
void rf_parse_count(rf_parser *p);   // One more operator, statement or element.
void rf_parse_open_scope(rf_parser *p);
void rf_parse_close_scope(rf_parser *p);
const rf_symbol *rf_parse_lookup(const rf_parser *p, const rf_token *name);
void rf_parse_declare(rf_parser *p, const rf_token *name, rf_symbol symbol);
_Noreturn void rf_parse_unknown(const rf_parser *p, const rf_token *name);
rf_variable *rf_parse_new_variable(rf_parser *p, const rf_token *token, const rf_ctype *type);

// parse_type.c

typedef struct {
    const rf_ctype *type; // NULL for __auto_type.
    bool is_typedef, is_static, is_extern, is_const, is_shared;
    int64_t align;
} rf_specifiers;

bool rf_parse_starts_type(const rf_parser *p, const rf_token *token);
rf_specifiers rf_parse_specifiers(rf_parser *p);
int64_t rf_parse_attributes(rf_parser *p); // Gives the alignment that they ask for, or 0.

// Leaves *name alone if the declarator is abstract.
const rf_ctype *rf_parse_declarator(rf_parser *p, const rf_ctype *type, const rf_token **name);
const rf_ctype *rf_parse_type_name(rf_parser *p);

// parse_record.c

const rf_ctype *rf_parse_record(rf_parser *p);
const rf_ctype *rf_parse_enum(rf_parser *p);

// parse_declaration.c

void rf_parse_declaration(rf_parser *p);
bool rf_parse_static_assert(rf_parser *p); // False if there is none here.

// Declares a nameless variable in the present block.
rf_variable *rf_parse_temporary(rf_parser *p, rf_expr *value);

// parse_initializer.c

void rf_parse_initializer(rf_parser *p, rf_variable *variable); // May complete its type.
void rf_parse_initialize(rf_parser *p, rf_variable *variable, rf_expr *value);

// parse_expression.c

rf_expr *rf_parse_expression(rf_parser *p);
rf_expr *rf_parse_assignment(rf_parser *p);
const rf_ctype *rf_parse_type_of(rf_parser *p, rf_expr *(*parse)(rf_parser *)); // It never runs.
rf_expr *rf_parse_constant(rf_parser *p); // An integer, as a literal.
int64_t rf_parse_integer(rf_parser *p);   // The value of that.

// parse_literal.c

rf_expr *rf_parse_literal(rf_parser *p);

// parse_statement.c

rf_stmt *rf_parse_new_statement(rf_parser *p, rf_stmt_kind kind); // Added to the present block.
rf_stmt *rf_parse_block(rf_parser *p);                            // Added to none.
rf_stmt *rf_parse_for(rf_parser *p); // A block that ends with the loop.

// Adds a statement whose body is what `contents` parses or, if that is NULL, the next statement.
rf_stmt *rf_parse_construct(rf_parser *p, const rf_token *first, rf_stmt_kind kind,
                            void (*contents)(rf_parser *));
void rf_parse_resolve_gotos(rf_parser *p);

// parse_loop.c

rf_stmt *rf_parse_make_parallel(rf_parser *p, rf_stmt *whole); // Takes that block; gives the loop.
bool rf_parse_marked_loop(rf_parser *p);                       // False if RF_PARALLEL is not here.

// parse_pragma.c

bool rf_parse_pragma(rf_parser *p); // True if it has also taken the statement that follows.

// parse_sharing.c

rf_stmt *rf_nested_for(const rf_stmt *loop); // The `for` that is its whole body, or NULL.
int rf_find_clause(const rf_clauses *clauses, const rf_variable *variable); // Or -1.
void rf_parse_add_clause(rf_parser *p, rf_stmt *loop, rf_clause clause);

// Gives the trips of a team's loops what belongs to a thread. Takes a region or a function's body.
void rf_parse_share_out(rf_parser *p, const rf_stmt *region);

// timer.c

void rf_check_timers(rf_arena *arena, const rf_stmt *body);

// predefined.c: what the standard headers declare, for text that has not been through them.

const rf_ctype *rf_predefined_type(const rf_token *name);
typedef unsigned rf_headers; // A set.
#define RF_ALL_HEADERS (~0U)
rf_headers rf_predefined_header(const char *name); // Empty if none of those macros is in it.
bool rf_predefined_is_macro(rf_headers included, const rf_token *name);
rf_expr *rf_predefined_constant(rf_parser *p, const rf_token *name);

// intrinsic.c

bool rf_intrinsic_exists(const rf_token *name);
rf_expr *rf_intrinsic_call(rf_parser *p, const rf_token *name, int count, rf_expr **arguments);

// format.c

const char *rf_literal_text(const rf_expr *e); // NULL unless it is a plain string.
rf_expr *rf_typed_print(rf_parser *p, rf_expr *call);

// builtin.c: <math.h>, <complex.h> and the compilers' own functions.

bool rf_builtin_exists(const rf_parser *p, const rf_token *name);
rf_expr *rf_builtin_call(rf_parser *p, const rf_token *name, bool is_generic, int count,
                         rf_expr **arguments);
rf_expr *rf_builtin_divide(rf_parser *p, const rf_token *at, const rf_ctype *type, rf_expr *a,
                           rf_expr *b);

#endif
