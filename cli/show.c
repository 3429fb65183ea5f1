// rafter show: a line for each array in a file.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

enum { NAME, TYPE, SHAPE, MINIMUM, MEAN, MAXIMUM, NANS, FIELDS };

// A NULL field does not apply.
typedef struct {
    char *field[FIELDS];
} line;

// A name from a file must not be able to steer the terminal.
static char *printable(const char *name) {
    char *text = format_text("%s", name);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f') *at = '?';
    return text;
}

static char *shape_text(rf_shape shape) {
    char extents[RF_MAX_RANK * 24] = "";
    size_t length = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        length += (size_t)snprintf(extents + length, sizeof extents - length, "%s%" PRId64,
                                   axis ? ", " : "", shape.dim[axis]);
    return format_text("(%s%s)", extents, shape.rank == 1 ? "," : "");
}

static char *whole_text(rf_array x) {
    if (rf_dtype_of(x) == RF_U64) {
        uint64_t value;
        return rf_read(x, &value, RF_U64, 1) == RF_OK ? format_text("%" PRIu64, value) : NULL;
    }
    int64_t value;
    return rf_read(x, &value, RF_I64, 1) == RF_OK ? format_text("%" PRId64, value) : NULL;
}

static bool summarise_whole(rf_array x, line *out) {
    rf_array results[] = {rf_min(x, RF_ALL), rf_mean(rf_cast(x, RF_F64), RF_ALL),
                          rf_max(x, RF_ALL)};
    if (rf_eval_all(3, results) != RF_OK) return false;
    out->field[MINIMUM] = whole_text(results[0]);
    out->field[MEAN] = format_text("%.12g", rf_item(results[1]));
    out->field[MAXIMUM] = whole_text(results[2]);
    return out->field[MINIMUM] && out->field[MAXIMUM];
}

static bool summarise_floating(rf_array x, line *out) {
    bool is_complex = rf_dtype_of(x) >= RF_C64;
    int digits = rf_dtype_of(x) == RF_F64 || rf_dtype_of(x) == RF_C128 ? 12 : 7;
    x = rf_cast(x, is_complex ? RF_C128 : RF_F64);
    rf_array results[4] = {rf_count_nonzero(RF_MAP(x != x, x), RF_ALL),
                           rf_sum(RF_MAP(x != x ? 0 : x, x), RF_ALL)};
    if (!is_complex) {
        double far = INFINITY;
        results[2] = rf_min(RF_MAP(x != x ? far : x, x, far), RF_ALL);
        results[3] = rf_max(RF_MAP(x != x ? -far : x, x, far), RF_ALL);
    }
    double sum[2];
    if (rf_eval_all(is_complex ? 2 : 4, results) != RF_OK ||
        rf_read(results[1], sum, rf_dtype_of(x), 1) != RF_OK)
        return false;
    out->field[NANS] = whole_text(results[0]);
    double count = (double)rf_size(x) - rf_item(results[0]);
    if (count > 0 && is_complex) {
        out->field[MEAN] =
            format_text("%.*g%+.*gj", digits, sum[0] / count, digits, sum[1] / count);
    } else if (count > 0) {
        out->field[MINIMUM] = format_text("%.*g", digits, rf_item(results[2]));
        out->field[MEAN] = format_text("%.*g", digits, sum[0] / count);
        out->field[MAXIMUM] = format_text("%.*g", digits, rf_item(results[3]));
    }
    return true;
}

static bool summarise(const char *name, rf_array x, line *out) {
    if (rf_status_of(x) != RF_OK) return false;
    RF_SCOPE;
    out->field[NAME] = printable(name);
    out->field[TYPE] = format_text("%s", rf_dtype_name(rf_dtype_of(x)));
    out->field[SHAPE] = shape_text(rf_shape_of(x));
    if (rf_size(x) == 0) return true;
    return (rf_dtype_of(x) < RF_F16 ? summarise_whole : summarise_floating)(x, out);
}

// In characters of UTF-8.
static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++) width += (*text & 0xc0) != 0x80;
    return width;
}

// Line -1 holds the headings.
static const char *field_of(const line *lines, int i, int field) {
    static const char *const headings[FIELDS] = {"name", "type", "shape", "min",
                                                 "mean", "max",  "NaN"};
    return i < 0 ? headings[field] : lines[i].field[field] ? lines[i].field[field] : "-";
}

static void print_lines(const line *lines, int count) {
    int widths[FIELDS] = {0};
    for (int i = -1; i < count; i++) {
        for (int field = 0; field < FIELDS; field++) {
            int width = width_of(field_of(lines, i, field));
            if (width > widths[field]) widths[field] = width;
        }
    }
    for (int i = -1; i < count; i++) {
        for (int field = 0; field < FIELDS; field++) {
            const char *text = field_of(lines, i, field);
            int padding = widths[field] - width_of(text);
            if (field < MINIMUM)
                printf("%s%*s", text, padding + 2, "");
            else
                printf("%*s%s%s", padding, "", text, field + 1 < FIELDS ? "  " : "\n");
        }
    }
}

// A file of one array is a table with one member, which has the file's name.
static rf_table load_as_table(const char *path) {
    rf_table table = rf_table_load(path);
    if (rf_status_of(table) != RF_ERR_UNSUPPORTED) return table;
    rf_table single = rf_table_new();
    const char *slash = strrchr(path, '/');
    return rf_table_set(single, slash ? slash + 1 : path, rf_load(path)) == RF_OK ? single : table;
}

static int show(int argc, char **argv) {
    int first = first_operand(argc, argv);
    if (!first) return EXIT_USAGE;
    if (argc != first + 1) return misuse("name one file");
    silence_library();
    RF_SCOPE;
    rf_table table = load_as_table(argv[first]);
    if (rf_status_of(table) != RF_OK) return fail_as_library();
    int count = 0;
    while (rf_table_name(table, count)) count++;
    line *lines = allocate((size_t)count, sizeof *lines);
    bool good = true;
    for (int i = 0; good && i < count; i++) {
        const char *name = rf_table_name(table, i);
        good = summarise(name, rf_table_get(table, name), &lines[i]);
    }
    if (good) print_lines(lines, count);
    for (int i = 0; i < count; i++)
        for (int field = 0; field < FIELDS; field++) free(lines[i].field[field]);
    free(lines);
    return good ? EXIT_SUCCESS : fail_as_library();
}

const subcommand show_command = {
    .name = "show",
    .synopsis = "FILE",
    .summary = "Give the name, type, shape, minimum, mean and maximum of each array in a file",
    .details = "A CSV file has a line for each column of numbers; columns of text are left out.\n"
               "NaN elements, such as empty and NA cells, are counted in the last column and left\n"
               "out of the minimum, mean and maximum.\n",
    .run = show,
};
