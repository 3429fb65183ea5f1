// The kernel cache on disk: binaries under keys of any length. Any trouble with it is a miss.
#ifndef RF_DEVICE_CACHE_H
#define RF_DEVICE_CACHE_H

#include "device/backend.h"

bool rf_cache_load(const char *key, rf_binary *out);
void rf_cache_store(const char *key, rf_binary binary);

#endif
