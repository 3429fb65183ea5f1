// rafter eval: an expression over files.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "expression.h"

typedef struct {
    const char *name, *path;
    const char *key; // NULL for the whole file.
    rf_array whole;  // One of these two is loaded.
    rf_table columns;
} input;

typedef struct {
    const char *expression, *output;
    input *inputs;
    int count;
} request;

// A path and a key may both hold colons, so the path is the first part that names a file.
static void split_key(char *path, input *in) {
    if (access(path, F_OK) == 0) return;
    for (char *colon = path; (colon = strchr(colon, ':')); *colon++ = ':') {
        *colon = '\0';
        in->key = colon + 1;
        if (access(path, F_OK) == 0 || !strchr(in->key, ':')) return;
    }
}

static int add_input(request *r, char *word) {
    size_t length = identifier_length(word);
    if (length == 0 || word[length] != '=' || !word[length + 1])
        return misuse("'%s' is not NAME=FILE, with a name as in C; put the expression in quotes",
                      word);
    word[length] = '\0';
    for (int i = 0; i < r->count; i++)
        if (strcmp(r->inputs[i].name, word) == 0) return misuse("'%s' is given twice", word);
    input *in = &r->inputs[r->count++];
    *in = (input){.name = word, .path = word + length + 1};
    split_key(word + length + 1, in);
    return EXIT_SUCCESS;
}

// An expression may start with a minus sign, so only -o and long options are taken for options.
static int parse(request *r, int argc, char **argv) {
    bool options = true;
    int status = EXIT_SUCCESS;
    for (int i = 1; i < argc && status == EXIT_SUCCESS; i++) {
        if (options && strcmp(argv[i], "-o") == 0) {
            if (++i == argc || r->output) return misuse("-o takes one file");
            r->output = argv[i];
        } else if (options && strncmp(argv[i], "--", 2) == 0) {
            if (argv[i][2]) return misuse("unknown option '%s'", argv[i]);
            options = false;
        } else if (r->expression) {
            status = add_input(r, argv[i]);
        } else {
            r->expression = argv[i];
        }
    }
    return r->expression ? status : misuse("give an expression");
}

static int report_missing_column(const input *in) {
    char *names = format_text("%s", "");
    const char *name;
    for (int i = 0; (name = rf_table_name(in->columns, i)); i++) {
        char *longer = format_text("%s%s\"%s\"", names, i ? ", " : "", name);
        free(names);
        names = longer;
    }
    if (in->key)
        fail("%s has no array or column of numbers called \"%s\"; it has %s", in->path, in->key,
             *names ? names : "none");
    else
        fail("%s is not one array; pick one with FILE:KEY, from %s", in->path,
             *names ? names : "none");
    free(names);
    return EXIT_FAILURE;
}

static bool is_archive(const char *path) {
    static const char *const patterns[] = {"*.npz", "*.npz.gz", "*.safetensors",
                                           "*.safetensors.gz"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], path, FNM_CASEFOLD) == 0) return true;
    return false;
}

// The codes of a column of text would only mislead.
static bool has_numbers_called(rf_table table, const char *name) {
    return rf_status_of(rf_table_get(table, name)) == RF_OK &&
           rf_table_label_count(table, name) < 0;
}

static int load_member(input *in, rf_array *out) {
    if (!in->columns.id) in->columns = rf_table_load(in->path);
    if (rf_status_of(in->columns) != RF_OK) return fail_as_library();
    const char *name = in->key;
    if (!name && !rf_table_column_name(in->columns, 1)) name = rf_table_name(in->columns, 0);
    if (!has_numbers_called(in->columns, name)) return report_missing_column(in);
    *out = rf_table_get(in->columns, name);
    return EXIT_SUCCESS;
}

// The plain array has NaN for text. Only such a column is worth reading the file again for.
static int refuse_text(input *in, rf_array column, int number) {
    if (rf_item(rf_any(rf_equal(column, column), RF_ALL)) != 0) return EXIT_SUCCESS;
    if (!in->columns.id) in->columns = rf_table_load(in->path);
    const char *name = rf_table_column_name(in->columns, number);
    if (!name || has_numbers_called(in->columns, name)) return EXIT_SUCCESS;
    return fail("column %d of %s, \"%s\", is text", number, in->path, name);
}

// Numbers count every column of the file, text included, so they index the plain array. One that is
// too large may still be a name, such as 2020.
static int load(input *in, rf_array *out) {
    bool numbered = in->key && *in->key && !in->key[strspn(in->key, "0123456789")];
    int64_t width = 0;
    if (!in->key || numbered) {
        *out = in->whole = in->whole.id ? in->whole : rf_load(in->path);
        if (rf_status_of(*out) != RF_OK) return fail_as_library();
        if (!in->key) return EXIT_SUCCESS;
        rf_shape shape = rf_shape_of(*out);
        long long column = strtoll(in->key, NULL, 10);
        width = shape.rank < 2 ? 1 : shape.dim[shape.rank - 1];
        if (column < width && shape.rank >= 2) *out = rf_slice(*out, "..., %lld", column);
        if (column < width) return refuse_text(in, *out, (int)column);
    }
    if (!in->columns.id) in->columns = rf_table_load(in->path);
    rf_status status = rf_status_of(in->columns);
    *out = rf_table_get(in->columns, in->key);
    if (has_numbers_called(in->columns, in->key)) return EXIT_SUCCESS;
    if (numbered)
        return fail("%s has no column %s: it has %lld, numbered from 0", in->path, in->key,
                    (long long)width);
    if (status == RF_ERR_UNSUPPORTED && rf_status_of(rf_load(in->path)) == RF_OK)
        return fail("the columns of %s have no names; pick one by its number, from 0", in->path);
    return status == RF_OK ? report_missing_column(in) : fail_as_library();
}

static int load_inputs(const request *r, rf_table variables) {
    for (input *in = r->inputs; in < r->inputs + r->count; in++) {
        for (const input *earlier = r->inputs; earlier < in; earlier++) {
            if (strcmp(earlier->path, in->path) != 0) continue;
            in->whole = earlier->whole;
            in->columns = earlier->columns;
        }
        rf_array x;
        if ((is_archive(in->path) ? load_member : load)(in, &x) != EXIT_SUCCESS)
            return EXIT_FAILURE;
        if (rf_table_set(variables, in->name, x) != RF_OK) return fail_as_library();
    }
    return EXIT_SUCCESS;
}

static int answer(const request *r) {
    silence_library();
    RF_SCOPE;
    rf_table variables = rf_table_new();
    rf_array result;
    if (load_inputs(r, variables) != EXIT_SUCCESS ||
        evaluate(r->expression, variables, &result) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (!r->output && rf_size(result) == 1) result = rf_reshape(result, (rf_shape){0});
    rf_status status = r->output ? rf_save(r->output, result) : rf_print(result);
    return status == RF_OK ? EXIT_SUCCESS : fail_as_library();
}

static int eval(int argc, char **argv) {
    request r = {.inputs = allocate((size_t)argc, sizeof *r.inputs)};
    int status = parse(&r, argc, argv);
    if (status == EXIT_SUCCESS) status = answer(&r);
    free(r.inputs);
    return status;
}

const subcommand eval_command = {
    .name = "eval",
    .synopsis = "EXPR [NAME=FILE[:KEY] ...] [-o FILE]",
    .summary = "Evaluate a C expression over the arrays in files",
    .details = "EXPR is as in RF_MAP: it applies to each element, may call <math.h>, and divides\n"
               "integers as C does. sum, mean, min and max of one argument reduce it to a single\n"
               "value, and give NaN if any element is NaN. KEY picks an array of an .npz or\n"
               ".safetensors file by its name, or a column by its name or its number, from 0.\n\n"
               "  -o FILE        save the result, in the format that the extension names\n\n"
               "  rafter eval 'sqrt(mean((x - mean(x)) * (x - mean(x))))' x=data.csv:height\n",
    .run = eval,
};
