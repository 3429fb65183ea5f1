// Files, chosen by extension.
#ifndef RAFTER_FILE_H
#define RAFTER_FILE_H

#include "core.h"

RF_BEGIN_PUBLIC_

rf_array rf_load(const char *path); // .npy .csv .tsv .txt, IDX, .png; each also as .gz
rf_status rf_save(const char *path, rf_array x);
rf_table rf_table_load(const char *path); // .csv .tsv .txt
rf_status rf_table_save(const char *path, rf_table table);

RF_END_PUBLIC_

#endif
