// Between array handles and the nodes that they hold.
#ifndef RF_ARRAY_ARRAY_H
#define RF_ARRAY_ARRAY_H

#include <rafter.h>

#include "array/map.h"
#include "base/handle.h"
#include "base/shape.h"
#include "graph/node.h"

// RF_TRY for a function that gives an array.
#define RF_TRY_ARRAY(call)                                   \
    do {                                                     \
        rf_status tried_ = (call);                           \
        if (tried_ != RF_OK) return rf_array_failed(tried_); \
    } while (0)

enum { RF_MOST_COMPONENTS = 4 }; // A last axis this short is taken apart, like the 3 of an N x 3.

// A node reference that is dropped at the end of the block.
#define RF_HELD __attribute__((cleanup(rf_drop_node), unused)) rf_node *
static inline void rf_drop_node(rf_node *const *node) { rf_node_release(*node); }

// A scope for the handles that a call makes on the way to its result, which rf_array_result keeps.
// Unlike the end of a user's scope, its end computes nothing.
#define RF_TEMPORARIES \
    __attribute__((cleanup(rf_end_temporaries), unused)) uint64_t temporaries_ = rf_scope_open()
static inline void rf_end_temporaries(const uint64_t *scope) { rf_scope_close(*scope); }
rf_array rf_array_result(rf_array x);

rf_status rf_node_of(rf_array x, rf_node **out); // Borrowed.
rf_array rf_array_of(rf_node *node);             // Takes a reference of its own.
rf_array rf_read_only_array_of(rf_node *node);
rf_array rf_array_view(rf_array x, const rf_window *window);
rf_array rf_array_updated(rf_array base, const rf_window *window, rf_array value);
rf_array rf_array_filled(rf_device *device, rf_dtype type, rf_shape shape, double value);
rf_array rf_array_counting(rf_device *device, int64_t count); // 0, 1, 2, ... as int64.
rf_array rf_counting_like(rf_array x, int64_t count);         // The same, on x's device.

// rf_take, for another public call.
rf_array rf_take_or_say(rf_array x, rf_array indices, int axis, rf_index_words bad_index);

// A write goes in three steps: take the present value, work out the new one, and store it or, if
// any step failed, leave the handle failed.
rf_status rf_node_to_write(rf_array x, rf_node **out);
rf_status rf_array_write(rf_array x, rf_status status, rf_node *value);

// Puts a node in a live handle, which is a variable from then on.
void rf_array_rebind(rf_array x, rf_node *node);

// The reference that a variable has to its present value; and the flush that may follow a write.
rf_node *rf_variable_hold(rf_node *value);
void rf_variable_release(rf_node *value);
void rf_variable_written(rf_node *value);

// A table's column, borrowed; and, with an RF_OK status, a new value for one that it has. Any other
// status leaves the table failed.
rf_status rf_table_column(rf_table table, const char *name, rf_node **out);
rf_status rf_table_write(rf_table table, const char *name, rf_status status, rf_node *value);

// A new reference to an array or C number converted to `type`; it must be on the device already.
rf_status rf_operand_node(rf_arg_ operand, rf_device *device, rf_dtype type, rf_node **out);

rf_status rf_check_broadcasts_to(const rf_shape *shape, const rf_shape *target);
rf_status rf_check_ordered(rf_dtype type);
rf_status rf_check_table(rf_table table);
rf_status rf_check_list(int count, const void *list);        // NULL only if it is empty.
rf_status rf_check_text(const char *text, const char *what); // Not NULL.

#endif
