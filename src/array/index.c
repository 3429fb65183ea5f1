#include "array/index.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/shape.h"

enum { START, STOP, STEP, MOST_ITEMS = 2 * RF_MAX_RANK + 1 };

typedef struct {
    enum { INTEGER, RANGE, NEW_AXIS, ELLIPSIS } kind;
    int64_t number[3];
    bool given[3];
} item;

static bool accept(const char **at, const char *word) {
    *at += strspn(*at, " \t");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    if (found) *at += strlen(word);
    return found;
}

static bool parse_item(const char **at, item *out) {
    *out = (item){.kind = INTEGER};
    if (accept(at, "..."))
        out->kind = ELLIPSIS;
    else if (accept(at, "None") || accept(at, "newaxis"))
        out->kind = NEW_AXIS;
    if (out->kind != INTEGER) return true;
    for (int part = START; part <= STEP; part++) {
        char *end;
        out->number[part] = strtoll(*at, &end, 10); // Saturates, as a slice's bounds may.
        out->given[part] = end != *at;
        *at = end;
        if (part == STEP || !accept(at, ":")) break;
        out->kind = RANGE;
    }
    return out->kind == RANGE || out->given[START];
}

static rf_status parse_items(const char *index, item *items, int *count) {
    const char *at = index;
    bool separated = true;
    for (*count = 0; accept(&at, "") && *at; separated = accept(&at, ",")) {
        if (*count == MOST_ITEMS)
            return rf_fail(RF_ERR_SHAPE, "index \"%s\" is over the limit of %d axes", index,
                           RF_MAX_RANK);
        if (!separated || !parse_item(&at, &items[(*count)++]))
            return rf_fail(RF_ERR_ARGUMENT,
                           "index \"%s\" cannot be read at \"%s\": expected integers, "
                           "start:stop:step, None or ..., "
                           "separated by commas (rf_take indexes by an array)",
                           index, at);
    }
    return RF_OK;
}

static int64_t clamp_bound(const item *range, int part, int64_t extent, bool backward) {
    int64_t lowest = backward ? -1 : 0, highest = extent + lowest, bound = range->number[part];
    if (!range->given[part]) return (part == START) == backward ? highest : lowest;
    if (bound < 0) bound += extent;
    return bound < lowest ? lowest : bound > highest ? highest : bound;
}

static rf_status add_axis(rf_window *window, int64_t extent) {
    if (window->shape.rank == RF_MAX_RANK)
        return rf_fail(RF_ERR_SHAPE, "the result would be over the limit of %d axes", RF_MAX_RANK);
    window->shape.dim[window->shape.rank++] = extent;
    return RF_OK;
}

static rf_status apply_range(const item *range, int axis, int64_t extent, rf_window *window) {
    int64_t step = range->given[STEP] ? range->number[STEP] : 1;
    if (step == 0) return rf_fail(RF_ERR_ARGUMENT, "the step on axis %d is zero", axis);
    int64_t start = clamp_bound(range, START, extent, step < 0),
            distance = clamp_bound(range, STOP, extent, step < 0) - start;
    int64_t count = distance == 0 || (distance < 0) != (step < 0)
                        ? 0
                        : (distance - (step < 0 ? -1 : 1)) / step + 1;
    window->axis[axis] = (struct rf_window_axis){
        .start = start, .step = count > 1 ? step : 1, .from = window->shape.rank};
    return add_axis(window, count);
}

static rf_status apply_integer(int64_t index, int axis, int64_t extent, rf_window *window) {
    if (index < -extent || index >= extent)
        return rf_fail(RF_ERR_ARGUMENT,
                       "index %" PRId64 " is out of range for axis %d, which has extent %" PRId64,
                       index, axis, extent);
    window->axis[axis].start = index < 0 ? index + extent : index;
    return RF_OK;
}

rf_status rf_parse_index(const char *index, const rf_shape *shape, rf_window *out) {
    item items[MOST_ITEMS + 1];
    int count, indexed = 0, ellipses = 0;
    RF_TRY(parse_items(index, items, &count));
    for (int i = 0; i < count; i++) {
        indexed += items[i].kind == INTEGER || items[i].kind == RANGE;
        ellipses += items[i].kind == ELLIPSIS;
    }
    if (ellipses > 1) return rf_fail(RF_ERR_ARGUMENT, "index \"%s\" has more than one ...", index);
    if (indexed > shape->rank)
        return rf_fail(RF_ERR_SHAPE, "index \"%s\" has %d axes, but shape %s has %d", index,
                       indexed, rf_shape_text(shape).text, shape->rank);
    if (!ellipses) items[count++] = (item){.kind = ELLIPSIS};

    *out = (rf_window){0};
    for (int i = 0, axis = 0; i < count; i++) {
        int covers = items[i].kind == ELLIPSIS ? shape->rank - indexed : items[i].kind != NEW_AXIS;
        if (items[i].kind == NEW_AXIS) RF_TRY(add_axis(out, 1));
        for (; covers > 0; covers--, axis++)
            RF_TRY(items[i].kind == INTEGER
                       ? apply_integer(items[i].number[START], axis, shape->dim[axis], out)
                       : apply_range(&items[i], axis, shape->dim[axis], out));
    }
    return RF_OK;
}
