#include "emit/spelling.h"

int rf_part_lanes(const rf_dialect *dialect, rf_dtype type, int lanes) {
    int most = dialect->vector_bytes / (int)rf_dtype_size(type);
    return lanes < most ? lanes : most;
}

const char *rf_find_spelling(const rf_dialect *dialect, rf_op op, rf_dtype type, rf_dtype from,
                             int lanes) {
    rf_dtype wider = rf_dtype_size(from) > rf_dtype_size(type) ? from : type;
    size_t bytes = (size_t)rf_part_lanes(dialect, wider, lanes) * rf_dtype_size(wider);
    for (int t = 0; t < RF_LEN(dialect->tables) && dialect->tables[t]; t++) {
        for (const rf_spelling *row = dialect->tables[t]; row->text; row++) {
            if (row->op != op || !(row->types >> type & 1)) continue;
            if ((op == RF_OP_LOAD || op == RF_OP_STORE) && from && !row->from) continue;
            if (row->from && !(row->from >> from & 1)) continue;
            if (lanes == 1 ? !row->bytes : row->bytes & bytes) return row->text;
        }
    }
    return NULL;
}
