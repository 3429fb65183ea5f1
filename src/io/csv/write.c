// Arrays and tables to text, and the three formats, which differ in the separator that they write.
#include "io/csv/sheet.h"

#ifndef RF_HAVE_CSV
const rf_format rf_csv_format = {.name = "CSV", .package = "libcsv-dev"};
const rf_format rf_tsv_format = {.name = "TSV", .package = "libcsv-dev"};
const rf_format rf_txt_format = {.name = "text", .package = "libcsv-dev"};
#else

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/dtype.h"
#include "base/shape.h"
#include "base/text.h"

// Text is read as float64, so narrower numbers are written with the digits that needs.
static rf_dtype widest_of_kind(rf_dtype type) {
    if (rf_is_complex(type) || type == RF_U64) return type;
    return rf_is_float(type) ? RF_F64 : RF_I64;
}

static void put_element(const rf_file *file, rf_text *text, const rf_host_array *array, int64_t i) {
    if (array->type == RF_I64)
        rf_text_printf(text, "%" PRId64, ((const int64_t *)array->data)[i]);
    else if (array->type == RF_U64)
        rf_text_printf(text, "%" PRIu64, ((const uint64_t *)array->data)[i]);
    else if (array->type == RF_F64)
        rf_text_puts(text, rf_float_text(((const double *)array->data)[i], RF_F64).text);
    else
        rf_reject(file, RF_ERR_TYPE,
                  "text cannot hold complex numbers; save them as .npy, or their parts as columns");
}

static rf_bytes encode(const rf_file *file, const rf_host_array *array) {
    int64_t size = rf_shape_size(&array->shape);
    if (array->shape.rank > 2 || size == 0)
        rf_reject(file, RF_ERR_SHAPE,
                  "rows and columns of text cannot hold shape %s; reshape it, or save it as .npy",
                  rf_shape_text(&array->shape).text);
    int64_t columns = array->shape.rank == 2 ? array->shape.dim[1] : 1;
    rf_text text = {.arena = file->arena};
    for (int64_t i = 0; i < size; i++) {
        put_element(file, &text, array, i);
        rf_text_puts(&text, (i + 1) % columns ? file->format->separator : "\n");
    }
    return (rf_bytes){text.data, text.length};
}

static bool needs_quotes(const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_') return true;
    return rf_cell_classify(name) != RF_CELL_WORD;
}

static void put_quoted(rf_text *text, const char *name) {
    rf_text safe = {.arena = text->arena};
    rf_text_puts(&safe, "");
    for (const char *at = name; *at; at++) {
        if (rf_csv_may_start_formula(name, at)) rf_text_puts(&safe, "'");
        rf_text_put(&safe, at, 1);
    }
    size_t size = csv_write(NULL, 0, safe.data, safe.length);
    char *quoted = RF_NEW(text->arena, char, size);
    csv_write(quoted, size, safe.data, safe.length);
    rf_text_put(text, quoted, size);
}

// Columns that are called "0", "1", ... have no header. If one name needs quotes all get them,
// which tells names from numbers.
static void put_header(const rf_file *file, rf_text *text, const rf_host_table *table) {
    bool named = false, quoted = false;
    for (int i = 0; i < table->count; i++) {
        char number[16];
        (void)snprintf(number, sizeof number, "%d", i);
        named |= strcmp(table->at[i].name, number) != 0;
        quoted |= needs_quotes(table->at[i].name);
    }
    for (int i = 0; named && i < table->count; i++) {
        (quoted ? put_quoted : rf_text_puts)(text, table->at[i].name);
        rf_text_puts(text, i + 1 < table->count ? file->format->separator : "\n");
    }
}

static rf_bytes encode_table(const rf_file *file, const rf_host_table *table) {
    if (table->count == 0) rf_reject(file, RF_ERR_SHAPE, "the table has no columns to write");
    const rf_host_array *first = &table->at[0], *end = first + table->count;
    for (const rf_host_array *column = first; column < end; column++) {
        if (column->shape.rank != 1)
            rf_reject(file, RF_ERR_SHAPE, "\"%s\" has shape %s, but a column has one axis",
                      column->name, rf_shape_text(&column->shape).text);
        if (column->shape.dim[0] != first->shape.dim[0])
            rf_reject(file, RF_ERR_SHAPE,
                      "columns must be of one length, but \"%s\" has %" PRId64
                      " rows and \"%s\" has %" PRId64,
                      first->name, first->shape.dim[0], column->name, column->shape.dim[0]);
    }
    rf_text text = {.arena = file->arena};
    put_header(file, &text, table);
    for (int64_t row = 0; row < first->shape.dim[0]; row++) {
        for (const rf_host_array *column = first; column < end; column++) {
            put_element(file, &text, column, row);
            rf_text_puts(&text, column + 1 < end ? file->format->separator : "\n");
        }
    }
    return (rf_bytes){text.data, text.length};
}

#define TEXT_FORMAT(format_name, cell_separator)                                             \
    {                                                                                        \
        .name = (format_name), .separator = (cell_separator), .decode = rf_csv_decode,       \
        .encode = encode, .decode_table = rf_csv_decode_table, .encode_table = encode_table, \
        .encoded_type = widest_of_kind                                                       \
    }
const rf_format rf_csv_format = TEXT_FORMAT("CSV", ",");
const rf_format rf_tsv_format = TEXT_FORMAT("TSV", "\t");
const rf_format rf_txt_format = TEXT_FORMAT("text", " ");

#endif
