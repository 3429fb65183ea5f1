// Files, chosen by extension.
#ifndef RAFTER_FILE_H
#define RAFTER_FILE_H

#include "core.h"

RF_BEGIN_PUBLIC_

// .npy, .png, text (.csv .tsv .txt .dat) and, to load only, IDX; each also as .gz. Text loads as
// float64, with NaN for empty cells and for columns of words. A save replaces the file atomically.
rf_array rf_load(const char *path);
rf_status rf_save(const char *path, rf_array x);

// Text, as named columns of numbers. Those with no name are "0", "1", ..., by their position.
rf_table rf_table_load(const char *path);
rf_status rf_table_save(const char *path, rf_table table);

RF_END_PUBLIC_

#endif
