// What kernels call, for when the host calls a kernel itself: as in a grid of one thread.
#include <rafter/kernel.h>

#include "base/dtype.h"

float rf_from_half(rf_half x) { return rf_half_to_float(RF_F16, x.bits_); }
float rf_from_bfloat16(rf_bfloat16 x) { return rf_half_to_float(RF_BF16, x.bits_); }
rf_half rf_to_half(double x) { return (rf_half){rf_half_from_double(RF_F16, x)}; }
rf_bfloat16 rf_to_bfloat16(double x) { return (rf_bfloat16){rf_half_from_double(RF_BF16, x)}; }

#define UNUSED __attribute__((unused))

int64_t rf_global_id(int axis UNUSED) { return 0; }
int rf_thread_id(int axis UNUSED) { return 0; }
int rf_block_id(int axis UNUSED) { return 0; }
int rf_block_dim(int axis UNUSED) { return 1; }
int rf_block_count(int axis UNUSED) { return 1; }
void rf_barrier(void) {}

int rf_warp_size(void) { return 1; }
int rf_warp_lane(void) { return 0; }
uint64_t rf_warp_ballot(bool vote) { return vote; }
bool rf_warp_any(bool vote) { return vote; }
bool rf_warp_all(bool vote) { return vote; }
