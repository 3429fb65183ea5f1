// What the check device tells `rafter check` (see cli/check.c), past the program's error handling.
#ifndef RF_DEVICE_CHECK_JOURNAL_H
#define RF_DEVICE_CHECK_JOURNAL_H

#include "base/error.h"

bool rf_journal_is_kept(void);
void rf_journal_launch(rf_status outcome); // With its failure still undelivered.

#endif
