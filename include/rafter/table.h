// Tables: named arrays, in order.
#ifndef RAFTER_TABLE_H
#define RAFTER_TABLE_H

#include "core.h"

RF_BEGIN_PUBLIC_

rf_table rf_table_new(void);

// NULL past the end. The text lives as long as the table.
const char *rf_table_name(rf_table table, int index);

// The result is read-only, so that no write is lost in a temporary.
rf_array rf_table_get(rf_table table, const char *name);

// Replaces the array of that name, or adds one at the end. Later writes to x do not reach it.
rf_status rf_table_set(rf_table table, const char *name, rf_array x);

RF_END_PUBLIC_

#endif
