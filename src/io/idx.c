// IDX, the format of MNIST: two zeros, a type, a rank, the extents, the elements; all big-endian.
#include "io/format.h"

static const rf_dtype types[] = {[0x08] = RF_U8,  [0x09] = RF_I8,  [0x0b] = RF_I16,
                                 [0x0c] = RF_I32, [0x0d] = RF_F32, [0x0e] = RF_F64};

static void need_header(const rf_file *file, rf_bytes bytes, size_t size) {
    if (bytes.size < size)
        rf_reject(file, RF_ERR_FILE, "it ends at byte %zu, inside the header: it is truncated",
                  bytes.size);
}

static rf_host_array decode(const rf_file *file, rf_bytes bytes) {
    const unsigned char *header = (unsigned char *)bytes.data;
    need_header(file, bytes, 4);
    if (header[0] || header[1] || header[2] >= RF_LEN(types) || !types[header[2]])
        rf_reject(
            file, RF_ERR_FILE,
            "it is not an IDX file: bytes 0 to 2 are %02x %02x %02x, not two zeros and a type",
            header[0], header[1], header[2]);
    rf_host_array array = {.type = types[header[2]], .shape.rank = header[3]};
    if (array.shape.rank > RF_MAX_RANK)
        rf_reject(file, RF_ERR_FILE, "byte 3 declares rank %d, over the limit of %d axes",
                  array.shape.rank, RF_MAX_RANK);
    size_t header_size = 4 + 4 * (size_t)array.shape.rank;
    need_header(file, bytes, header_size);
    for (size_t i = 4; i < header_size; i++)
        array.shape.dim[i / 4 - 1] = array.shape.dim[i / 4 - 1] << 8 | header[i];
    rf_take_elements(file, bytes, header_size, true, &array);
    return array;
}

const rf_format rf_idx_format = {.name = "IDX", .decode = decode};
