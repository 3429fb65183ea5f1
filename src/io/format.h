// File formats: conversions between bytes and arrays in the host's memory.
//
// All of it runs as a job (see base/arena.h), in the C locale.
#ifndef RF_IO_FORMAT_H
#define RF_IO_FORMAT_H

#include "base/arena.h"
#include "base/file.h"

typedef struct rf_format rf_format;

// The file being read or written.
typedef struct {
    rf_arena *arena;
    const char *path;
    const rf_format *format;
    bool gzipped;
} rf_file;

// Sets the last two by the path's extension.
void rf_choose_format(rf_file *file);

// Abandons the job with a message that starts with the path.
_Noreturn void rf_reject(const rf_file *file, rf_status status, const char *format, ...)
    RF_PRINTF(3);

typedef struct {
    rf_dtype type;
    rf_shape shape;
    void *data;        // When decoded, it may point into the file's bytes and be unaligned.
    bool column_major; // Never, for an encoder.
    const char *name;  // In a table.
} rf_host_array;

typedef RF_LIST(rf_host_array) rf_host_table;

// A slot is NULL if the format cannot do that. Decoders may write to the bytes, which have a NUL
// after them.
struct rf_format {
    const char *name;
    const char *separator; // Of cells, in a text format.
    const char *package;   // Set, with no slots, if the build lacked the library in this package.
    rf_host_array (*decode)(const rf_file *file, rf_bytes bytes);
    rf_bytes (*encode)(const rf_file *file, const rf_host_array *array);
    rf_host_table (*decode_table)(const rf_file *file, rf_bytes bytes);
    rf_bytes (*encode_table)(const rf_file *file, const rf_host_table *table);
    rf_dtype (*encoded_type)(rf_dtype type); // What encoders take it as. NULL for the type itself.
};

extern const rf_format rf_npy_format, rf_idx_format, rf_png_format;
extern const rf_format rf_csv_format, rf_tsv_format, rf_txt_format;

size_t rf_host_bytes(const rf_host_array *array);

// Points array->data at all that follows `offset`, which must be what its type and shape need, and
// puts that in the host's byte order.
void rf_take_elements(const rf_file *file, rf_bytes bytes, size_t offset, bool big_endian,
                      rf_host_array *array);

#define RF_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#endif
