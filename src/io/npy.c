// NumPy's .npy: a magic string, a version, the header's length, a Python dictionary, the elements.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/shape.h"
#include "base/text.h"
#include "io/format.h"

#define MAGIC "\x93NUMPY"
enum { VERSION_AT = 6, LENGTH_AT = 8, ALIGNMENT = 64, HEADER_LIMIT = 100 * 1000 * 1000 };

static const char *const type_codes[RF_DTYPE_END] = {
    [RF_BOOL] = "b1", [RF_I8] = "i1",  [RF_I16] = "i2", [RF_I32] = "i4",   [RF_I64] = "i8",
    [RF_U8] = "u1",   [RF_U16] = "u2", [RF_U32] = "u4", [RF_U64] = "u8",   [RF_F16] = "f2",
    [RF_F32] = "f4",  [RF_F64] = "f8", [RF_C64] = "c8", [RF_C128] = "c16",
};

typedef struct {
    const rf_file *file;
    const char *start, *at; // In a copy of the file up to the header's end.
    rf_host_array array;
    bool big_endian;
} parser;

static _Noreturn void expected(const parser *p, const char *what) {
    rf_reject(p->file, RF_ERR_FILE, "the header is damaged: expected %s at byte %td", what,
              p->at - p->start);
}

static bool accept(parser *p, const char *token) {
    p->at += strspn(p->at, " \t\r\n");
    if (strncmp(p->at, token, strlen(token)) != 0) return false;
    p->at += strlen(token);
    return true;
}

static void expect(parser *p, const char *token) {
    if (!accept(p, token)) expected(p, token);
}

static const char *parse_string(parser *p) {
    if (!accept(p, "'") && !accept(p, "\"")) expected(p, "a string");
    const char *first = p->at, *end = strchr(first, first[-1]);
    if (!end) expected(p, "a string that ends");
    p->at = end + 1;
    return rf_clone_text(p->file->arena, first, (size_t)(end - first));
}

// type: "'" [byte order] code "'"
static void parse_type(parser *p) {
    if (accept(p, "["))
        rf_reject(p->file, RF_ERR_FILE,
                  "it holds a record array, which Rafter cannot read; save each field as an array");
    const char *code = parse_string(p);
    p->big_endian = code[0] == '>' || (code[0] != '<' && RF_HOST_IS_BIG_ENDIAN);
    if (code[0] && strchr("<>|=", code[0])) code++;
    if (code[0] == 'O')
        rf_reject(p->file, RF_ERR_FILE,
                  "it holds pickled Python objects, which Rafter never reads; save an array of "
                  "numbers, as from x.astype(float)");
    for (rf_dtype type = RF_BOOL; type <= RF_C128; type++) {
        if (!type_codes[type] || strcmp(code, type_codes[type]) != 0) continue;
        p->array.type = type;
        return;
    }
    rf_reject(p->file, RF_ERR_FILE,
              "the header's type '%.20s' is not one of Rafter's; save booleans, integers, or real "
              "or complex numbers of at most double precision",
              code);
}

// order: "True" | "False"
static void parse_order(parser *p) {
    p->array.column_major = accept(p, "True");
    if (!p->array.column_major && !accept(p, "False")) expected(p, "True or False");
}

// Steps over what follows an item of a list, and tells whether another item comes.
static bool has_more(parser *p, const char *closer) {
    if (accept(p, ",")) return !accept(p, closer);
    expect(p, closer);
    return false;
}

// shape: "(" {integer ["L"] ","} ")"
static void parse_shape(parser *p) {
    rf_shape *shape = &p->array.shape;
    shape->rank = 0;
    expect(p, "(");
    for (bool more = !accept(p, ")"); more; more = has_more(p, ")")) {
        if (shape->rank == RF_MAX_RANK)
            rf_reject(p->file, RF_ERR_FILE, "the header's shape is over the limit of %d axes",
                      RF_MAX_RANK);
        char *end;
        errno = 0;
        shape->dim[shape->rank++] = strtoll(p->at, &end, 10);
        if (end == p->at || errno) expected(p, "an extent below 2^63");
        p->at = end + (*end == 'L');
    }
}

// header: "{" {string ":" value ","} "}"
static void parse_header(parser *p) {
    static const struct {
        const char *name;
        void (*parse)(parser *p);
    } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    bool seen[RF_LEN(keys)] = {false};
    expect(p, "{");
    do {
        const char *name = parse_string(p);
        int key = 0;
        while (key < RF_LEN(keys) && strcmp(name, keys[key].name) != 0) key++;
        if (key == RF_LEN(keys)) expected(p, "the key descr, fortran_order or shape");
        expect(p, ":");
        keys[key].parse(p);
        seen[key] = true;
    } while (has_more(p, "}"));
    for (int key = 0; key < RF_LEN(keys); key++)
        if (!seen[key]) expected(p, keys[key].name);
}

static rf_host_array decode(const rf_file *file, rf_bytes bytes) {
    const unsigned char *raw = (unsigned char *)bytes.data;
    if (memcmp(raw, MAGIC, bytes.size < VERSION_AT ? bytes.size : VERSION_AT) != 0)
        rf_reject(file, RF_ERR_FILE, "it is not an npy file: it does not start with \\x93NUMPY");
    int version = bytes.size > VERSION_AT ? raw[VERSION_AT] : 1;
    if (version < 1 || version > 3)
        rf_reject(file, RF_ERR_FILE, "byte %d declares npy version %d; Rafter reads 1 to 3",
                  VERSION_AT, version);
    size_t start = LENGTH_AT + (version == 1 ? 2 : 4), length = 0;
    if (bytes.size >= start)
        for (size_t i = start; i > LENGTH_AT; i--) length = length << 8 | raw[i - 1];
    if (length > HEADER_LIMIT)
        rf_reject(file, RF_ERR_FILE,
                  "byte %d declares a header of %zu bytes, over the limit of 100 MB", LENGTH_AT,
                  length);
    if (bytes.size < start + length)
        rf_reject(file, RF_ERR_FILE, "it ends at byte %zu, inside the header: it is truncated",
                  bytes.size);
    const char *header = rf_clone_text(file->arena, bytes.data, start + length);
    parser p = {.file = file, .start = header, .at = header + start};
    parse_header(&p);
    rf_take_elements(file, bytes, start + length, p.big_endian, &p.array);
    return p.array;
}

static rf_bytes encode(const rf_file *file, const rf_host_array *array) {
    if (!type_codes[array->type])
        rf_reject(file, RF_ERR_TYPE,
                  "npy has no type for %s; save rf_cast(x, RF_F32), which loses nothing",
                  rf_dtype_name(array->type));
    const char *order = rf_dtype_size(array->type) == 1 ? "|" : RF_HOST_IS_BIG_ENDIAN ? ">" : "<";
    rf_text header = {.arena = file->arena};
    rf_text_put(&header, MAGIC "\1\0\0\0", LENGTH_AT + 2);
    rf_text_printf(&header, "{'descr': '%s%s', 'fortran_order': False, 'shape': %s, }", order,
                   type_codes[array->type], rf_shape_text(&array->shape).text);
    while ((header.length + 1) % ALIGNMENT) rf_text_puts(&header, " ");
    rf_text_puts(&header, "\n");
    size_t length = header.length - (LENGTH_AT + 2);
    header.data[LENGTH_AT] = (char)(length & 0xff);
    header.data[LENGTH_AT + 1] = (char)(length >> 8);

    rf_bytes bytes = {.size = header.length + rf_host_bytes(array)};
    bytes.data = rf_alloc(file->arena, bytes.size, 1);
    memcpy(bytes.data, header.data, header.length);
    memcpy(bytes.data + header.length, array->data, rf_host_bytes(array));
    return bytes;
}

const rf_format rf_npy_format = {.name = "npy", .decode = decode, .encode = encode};
