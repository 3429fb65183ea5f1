// RF_CODE's text comes from the host's preprocessor on one line. This breaks it up again.
#ifndef RF_FRONT_LINES_H
#define RF_FRONT_LINES_H

#include "front/token.h"

// The origin's line is any of its RF_CODE block. Gives the same tokens on
// the lines that they have in its file, or the origin as it is if that file does not hold them.
rf_origin rf_restore_lines(rf_arena *arena, rf_origin origin);

#endif
