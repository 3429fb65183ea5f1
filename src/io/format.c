#include "io/format.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "base/shape.h"

static const struct {
    const char *pattern;
    const rf_format *format;
} formats[] = {
    {"*.npy", &rf_npy_format}, {"*.png", &rf_png_format},       {"*.csv", &rf_csv_format},
    {"*.tsv", &rf_tsv_format}, {"*.txt", &rf_txt_format},       {"*.dat", &rf_txt_format},
    {"*.idx", &rf_idx_format}, {"*idx[0-9]-*", &rf_idx_format}, {"*-ubyte", &rf_idx_format},
};

void rf_reject(const rf_file *file, rf_status status, const char *format, ...) {
    char cause[1024];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    rf_abandon(rf_fail(status, "%s: %s", file->path, cause));
}

void rf_choose_format(rf_file *file) {
    const char *slash = strrchr(file->path, '/');
    const char *name = slash ? slash + 1 : file->path;
    file->gzipped = fnmatch("*.gz", name, FNM_CASEFOLD) == 0;
    if (file->gzipped) name = rf_clone_text(file->arena, name, strlen(name) - strlen(".gz"));
    for (int i = 0; i < RF_LEN(formats); i++) {
        if (fnmatch(formats[i].pattern, name, FNM_CASEFOLD) != 0) continue;
        const rf_format *format = formats[i].format;
        if (format->package)
            rf_reject(file, RF_ERR_UNSUPPORTED,
                      "this Rafter was built without the library for %s files; install it "
                      "(sudo apt-get install %s) and build Rafter again",
                      format->name, format->package);
        file->format = format;
        return;
    }
    rf_reject(file, RF_ERR_FILE,
              "the name does not tell the format; end it in .npy, .csv, .tsv, .txt, .dat, .png or "
              ".idx, with .gz after that if it is gzipped");
}

size_t rf_host_bytes(const rf_host_array *array) {
    return (size_t)rf_shape_size(&array->shape) * rf_dtype_size(array->type);
}

static void swap_bytes(char *data, size_t size, size_t width) {
    for (char *item = data; item < data + size; item += width) {
        for (char *low = item, *high = item + width - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

void rf_take_elements(const rf_file *file, rf_bytes bytes, size_t offset, bool big_endian,
                      rf_host_array *array) {
    if (rf_check_shape(array->type, &array->shape) != RF_OK)
        rf_reject(file, RF_ERR_FILE, "in the header, %s", rf_failure_text());
    size_t needed = rf_host_bytes(array), present = bytes.size - offset;
    if (present != needed)
        rf_reject(file, RF_ERR_FILE,
                  "the header declares %s of shape %s, which is %zu bytes, but %zu follow byte "
                  "%zu: %s",
                  rf_dtype_name(array->type), rf_shape_text(&array->shape).text, needed, present,
                  offset,
                  present < needed ? "the file is truncated"
                                   : "the header is wrong, or more was appended");
    char *data = array->data = bytes.data + offset;
    size_t width = rf_dtype_size(rf_part_type(array->type));
    if (width > 1 && big_endian != RF_HOST_IS_BIG_ENDIAN) swap_bytes(data, needed, width);
    if (array->type == RF_BOOL)
        for (size_t i = 0; i < needed; i++) data[i] = (char)(data[i] != 0);
}
