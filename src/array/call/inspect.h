// The kernels of a user's function, without running it.
#ifndef RF_ARRAY_CALL_INSPECT_H
#define RF_ARRAY_CALL_INSPECT_H

#include "front/front.h"
#include "ir/kernel.h"

// `place` is where a loop or a piece of serial code starts; NULL for a thread-level kernel.
typedef rf_status rf_kernel_visitor(const rf_grid_kernel *kernel, const rf_place *place,
                                    void *context);

// Visits, until a visit fails, the function itself if it uses threads, and otherwise each kernel
// that RF_CALL may launch for it, in the order of the text. They live as long as the process.
rf_status rf_list_kernels(rf_unit *unit, const char *name, rf_dtype elem, rf_kernel_visitor *visit,
                          void *context);

#endif
