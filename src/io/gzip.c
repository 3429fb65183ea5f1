#include "io/gzip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { FIRST_ROOM = 1 << 16, LARGEST_STEP = 1 << 30, GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };

// zlib counts in 32 bits.
static unsigned step(size_t size) { return size < LARGEST_STEP ? (unsigned)size : LARGEST_STEP; }

static rf_status read_all(const char *path, gzFile in, rf_bytes *bytes) {
    size_t room = 0;
    for (int got = 1; got > 0;) {
        if (bytes->size == room) {
            room = room ? 2 * room : FIRST_ROOM;
            char *grown = realloc(bytes->data, room + 1);
            if (!grown) return rf_fail(RF_ERR_MEMORY, "cannot read %s: out of memory", path);
            bytes->data = grown;
        }
        got = gzread(in, bytes->data + bytes->size, step(room - bytes->size));
        if (got > 0) bytes->size += (size_t)got;
    }
    bytes->data[bytes->size] = '\0';
    int error;
    const char *message = gzerror(in, &error); // It starts with the path.
    if (error == Z_OK) return RF_OK;
    if (error == Z_ERRNO) return rf_fail(RF_ERR_FILE, "cannot read %s", message);
    return rf_fail(RF_ERR_FILE, "%s at byte %lld: the gzip data is %s", message,
                   (long long)gzoffset(in), error == Z_BUF_ERROR ? "truncated" : "damaged");
}

rf_status rf_gzip_read(const char *path, rf_bytes *out) {
    gzFile in = gzopen(path, "rbe");
    if (!in) return rf_fail(RF_ERR_FILE, "cannot read %s: %s", path, strerror(errno));
    rf_bytes bytes = {0};
    rf_status status = read_all(path, in, &bytes);
    gzclose(in);
    if (status == RF_OK)
        *out = bytes;
    else
        free(bytes.data);
    return status;
}

static void *allocate(void *arena, unsigned count, unsigned size) {
    return rf_alloc(arena, count, size);
}

static void release(void *arena, void *memory) { (void)arena, (void)memory; }

rf_bytes rf_gzip(rf_arena *arena, rf_bytes plain) {
    z_stream z = {.zalloc = allocate, .zfree = release, .opaque = arena};
    int status = deflateInit2(&z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    size_t room = deflateBound(&z, plain.size);
    char *packed = rf_alloc(arena, room, 1);
    z.next_in = (Bytef *)plain.data;
    z.next_out = (Bytef *)packed;
    while (status == Z_OK) {
        size_t left = plain.size - z.total_in;
        z.avail_in = step(left);
        z.avail_out = step(room - z.total_out);
        status = deflate(&z, z.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
    }
    if (status != Z_STREAM_END) rf_abandon(rf_fail(RF_ERR_FILE, "zlib: %s", zError(status)));
    return (rf_bytes){packed, z.total_out};
}
