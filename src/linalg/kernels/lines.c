// Moves lines of bytes to another spacing, however they are aligned. Each thread makes an aligned
// chunk of the result, by shifting the words that it reads into place.
#include <rafter/kernel.h>

enum { WORD = 8, CHUNK = 2 * WORD };

typedef struct {
    int64_t count, length, from_pitch, to_pitch;
} lines;

typedef struct {
    int64_t line, place, source;
} position;

typedef struct {
    uint64_t low, high;
} chunk;

static uint64_t joined(uint64_t low, uint64_t high, int bits) {
    return low >> bits | high << 1 << (63 - bits);
}

static chunk from_words(const uint64_t *words, int64_t source) {
    const uint64_t *at = words + (source >> 3);
    int bits = (source & 7) * 8;
    return (chunk){joined(at[0], at[1], bits), joined(at[1], at[2], bits)};
}

// A piece of each line that the chunk meets.
static chunk from_bytes(const uint8_t *bytes, lines l, position p) {
    chunk c = {0, 0};
    for (int done = 0; done < CHUNK && p.line < l.count;) {
        int64_t left = l.length - p.place, room = l.to_pitch - p.place;
        int end = left <= 0 ? 0 : left < CHUNK - done ? done + left : CHUNK;
        for (int i = done; i < end; i++) {
            uint64_t byte = (uint64_t)bytes[p.source + (i - done)] << (i & 7) * 8;
            c.low |= i < WORD ? byte : 0;
            c.high |= i < WORD ? 0 : byte;
        }
        done += room < CHUNK ? room : CHUNK;
        p = (position){p.line + 1, 0, p.source - p.place + l.from_pitch};
    }
    return c;
}

// The source's memory is given as both types, and its first line starts at byte `first`. Whatever
// the lines do not fill of the result is 0.
void respace(const uint64_t *words, const uint8_t *bytes, int64_t whole_words, int64_t first,
             int64_t count, int64_t length, int64_t from_pitch, int64_t to_pitch, uint64_t *to) {
    int64_t own = rf_global_id(0), line = (uint64_t)own * CHUNK / to_pitch;
    int64_t place = own * CHUNK - line * to_pitch, source = first + line * from_pitch + place;
    bool is_plain = (line < count) & (place + CHUNK <= length) & ((source >> 3) + 2 < whole_words);
    chunk c = is_plain ? from_words(words, source)
                       : from_bytes(bytes, (lines){count, length, from_pitch, to_pitch},
                                    (position){line, place, source});
    to[2 * own] = c.low;
    to[2 * own + 1] = c.high;
}
