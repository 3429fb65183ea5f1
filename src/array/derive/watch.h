// Which value each watched handle had when it was watched.
#ifndef RF_ARRAY_DERIVE_WATCH_H
#define RF_ARRAY_DERIVE_WATCH_H

#include "array/array.h"

rf_status rf_watched_node(rf_array x, rf_node **out); // Borrowed.
void rf_unwatch(uint64_t id);                         // Does nothing if that handle is not watched.

#endif
