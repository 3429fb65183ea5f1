// Each reduction is evaluated in turn and replaced by a new variable; what is left is for RF_MAP.
#include "expression.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

enum { MOST_OPERANDS = 32, MOST_NESTING = 256 };

typedef struct {
    const char *name;
    rf_array (*reduce)(rf_array x, rf_axes axes);
} reduction;

static const reduction reductions[] = {
    {"sum", rf_sum}, {"mean", rf_mean}, {"min", rf_min}, {"max", rf_max}, {NULL, NULL}};

// An expression for RF_MAP, as it is being written.
typedef struct {
    const char *given; // As the user wrote it.
    char *text, *names;
    int count;
    int variables[MOST_OPERANDS];
    rf_arg_ operands[MOST_OPERANDS];
} mapping;

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
    return length;
}

size_t identifier_length(const char *text) {
    return isdigit((unsigned char)*text) ? 0 : word_length(text);
}

// Numbers and character constants are kept whole, since they can hold letters and brackets.
static size_t token_length(const char *text) {
    size_t length = word_length(text);
    if (isdigit((unsigned char)*text)) {
        while (text[length] == '.') length += 1 + word_length(text + length + 1);
    } else if (*text == '\'') {
        for (length = 1; text[length] && text[length] != '\''; length++)
            length += text[length] == '\\' && text[length + 1];
        length += text[length] != '\0';
    }
    return length ? length : 1;
}

static bool spells(const char *name, const char *text, size_t length) {
    return strlen(name) == length && strncmp(name, text, length) == 0;
}

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

static const reduction *find_reduction(const char *text) {
    for (const reduction *r = reductions; r->name; r++)
        if (spells(r->name, text, identifier_length(text))) return r;
    return NULL;
}

// If text starts with a reduction of one argument, gives it and the brackets around that.
static const reduction *match_reduction(const char *text, const char **open, const char **close) {
    const reduction *found = find_reduction(text);
    *open = skip_spaces(text + identifier_length(text));
    if (!found || **open != '(') return NULL;
    int depth = 0;
    for (*close = *open; **close; *close += token_length(*close)) {
        depth += (**close == '(') - (**close == ')');
        if (depth == 0) return found;
        if (depth == 1 && **close == ',') break;
    }
    return NULL;
}

static int find_variable(rf_table variables, const char *text, size_t length) {
    const char *name;
    for (int i = 0; (name = rf_table_name(variables, i)); i++)
        if (spells(name, text, length)) return i;
    return -1;
}

static void append(char **text, const char *more, size_t length) {
    char *longer = format_text("%s%.*s", *text, (int)length, more);
    free(*text);
    *text = longer;
}

// For a reduction, whose key is the text of the call: a name that the user has not written.
static char *fresh_name(const mapping *m, const char *key, int variable) {
    char *name = format_text("_%.*s%d", (int)identifier_length(key), key, variable);
    while (strstr(m->given, name)) append(&name, "_", 1);
    return name;
}

// Only the variables that an expression uses take part, since all that do are broadcast together.
static int append_variable(mapping *m, rf_table variables, int variable) {
    const char *key = rf_table_name(variables, variable);
    char *name =
        key[identifier_length(key)] ? fresh_name(m, key, variable) : format_text("%s", key);
    append(&m->text, name, strlen(name));
    int slot = 0;
    while (slot < m->count && m->variables[slot] != variable) slot++;
    if (slot == m->count && slot < MOST_OPERANDS) {
        if (m->count++) append(&m->names, ",", 1);
        append(&m->names, name, strlen(name));
        m->variables[slot] = variable;
        m->operands[slot] = rf_arg_array_(rf_table_get(variables, key));
    }
    free(name);
    if (slot < MOST_OPERANDS) return EXIT_SUCCESS;
    return fail("an expression may use at most %d files and reductions", MOST_OPERANDS);
}

static int evaluate_at(const char *expression, rf_table variables, int depth, rf_array *out);

// The variable's name is the text of the call, so a reduction that is repeated is computed once.
static int add_reduction(const reduction *r, const char *call, const char *open, const char *close,
                         rf_table variables, int depth) {
    char *argument = format_text("%.*s", (int)(close - open - 1), open + 1);
    char *name = format_text("%.*s", (int)(close + 1 - call), call);
    rf_array x = {0};
    int status = evaluate_at(argument, variables, depth + 1, &x);
    if (status == EXIT_SUCCESS && rf_table_set(variables, name, r->reduce(x, RF_ALL)) != RF_OK)
        status = fail_as_library();
    free(argument);
    free(name);
    return status;
}

static int rewrite(mapping *m, const char *at, rf_table variables, int depth) {
    int status = EXIT_SUCCESS;
    for (size_t length; *at && status == EXIT_SUCCESS; at += length) {
        const char *open, *close;
        const reduction *r = match_reduction(at, &open, &close);
        length = r ? (size_t)(close + 1 - at) : token_length(at);
        if (r && find_variable(variables, at, length) < 0)
            status = add_reduction(r, at, open, close, variables, depth);
        int variable = find_variable(variables, at, length);
        if (variable >= 0)
            status = append_variable(m, variables, variable);
        else
            append(&m->text, at, length);
    }
    return status;
}

// For an unknown name the library advises using RF_CODE, which the command's user cannot do.
static int fail_to_map(void) {
    const char *message = rf_last_error(), *name = strchr(message, '\'');
    if (!name || !strstr(message, "inside RF_CODE")) return fail_as_library();
    int length = (int)identifier_length(++name);
    if (find_reduction(name))
        return fail("%.*s takes one argument, in brackets; fmin and fmax take two", length, name);
    return fail("'%.*s' is not in <math.h> or <complex.h>; if it is an array, add %.*s=FILE",
                length, name, length, name);
}

static int evaluate_at(const char *expression, rf_table variables, int depth, rf_array *out) {
    if (depth > MOST_NESTING) return fail("reductions nest over the limit of %d", MOST_NESTING);
    mapping m = {.given = expression, .text = allocate(1, 1), .names = allocate(1, 1)};
    int status = rewrite(&m, expression, variables, depth);
    if (status == EXIT_SUCCESS) {
        bool just_a_variable = m.count == 1 && strcmp(m.text, m.names) == 0;
        *out = just_a_variable ? rf_value_(m.operands[0])
                               : rf_map_(NULL, m.text, m.names, m.count, m.operands);
        if (rf_status_of(*out) != RF_OK) status = fail_to_map();
    }
    free(m.text);
    free(m.names);
    return status;
}

int evaluate(const char *expression, rf_table variables, rf_array *out) {
    return evaluate_at(expression, variables, 0, out);
}
