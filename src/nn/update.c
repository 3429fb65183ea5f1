#include "nn/update.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "array/primitive.h"
#include "array/shipped.h"
#include "graph/fault.h"
#include "graph/schedule.h"

extern const char rf_source_nn_update[];

enum { BLOCK = 256, UPDATES_EACH = 4, SQUARES_EACH = 32 }; // As in the kernels.
enum { MOST_SLOTS = 12, MOST_ARGUMENTS = 11 + 5 * MOST_SLOTS };

// How many of the changes, from the first on, share a launch.
static int group_size(int count, const rf_change *changes) {
    int size = 1;
    while (size < count && size < MOST_SLOTS &&
           changes[size].parameter->type == changes->parameter->type &&
           rf_dtype_of(changes[size].gradient) == rf_dtype_of(changes->gradient))
        size++;
    return size;
}

static void *kernels_for(const rf_optimizer_state *o, int count, const rf_change *group) {
    static const char *const names[] = {
        [RF_F16] = "rf_half", [RF_BF16] = "rf_bfloat16", [RF_F32] = "float", [RF_F64] = "double"};
    char slots[MOST_SLOTS * sizeof "X(a,0)"], *end = slots;
    for (int i = 0; i < count; i++)
        end = stpcpy(end,
                     (char[]){'X', '(', (char)('a' + i), ',', "01"[group[i].overwrites], ')', 0});
    char definitions[256];
    snprintf(definitions, sizeof definitions,
             "#define VALUE %s\n#define GRADIENT %s\n#define REAL %s\n#define SLOTS(X) %s\n"
             "#define ADAM %d\n#define MOMENTS %d\n#define MASTER %d\n",
             names[group->parameter->type], names[rf_dtype_of(group->gradient)],
             names[rf_memo_type(group->parameter)], slots, o->kind != RF_RULE_SGD,
             rf_moment_count(o), rf_is_half(group->parameter->type));
    return rf_shipped_with(rf_source_nn_update, definitions);
}

// ---- Launching. There are so many arguments that to make a node of each would take longer.

typedef struct {
    rf_bare_argument at[MOST_ARGUMENTS];
    int count;
    rf_fault *fault; // Of all that is read.
} arguments;

#define ARGUMENTS __attribute__((cleanup(drop_fault))) arguments
static void drop_fault(const arguments *a) { rf_fault_release(a->fault); }

static void put_number(arguments *a, int64_t n) { a->at[a->count++].number = n; }

static rf_status put_array(arguments *a, rf_array x) {
    rf_node *node;
    RF_TRY(rf_stored(x, &a->at[a->count++].memory));
    RF_TRY(rf_node_of(x, &node));
    return rf_fault_join(&a->fault, node->as.stored.fault);
}

static rf_status pass_fault(const arguments *a, rf_array written) {
    rf_node *node;
    RF_TRY(rf_node_of(written, &node));
    return rf_fault_join(&node->as.stored.fault, a->fault);
}

static rf_thread_grid grid_for(int count, const rf_change *group, int64_t each) {
    rf_thread_grid grid = {{0, 1, 1}, {BLOCK, 1, 1}};
    for (int i = 0; i < count; i++)
        grid.threads[0] += rf_divide_up(group[i].parameter->size, BLOCK * each) * BLOCK;
    return grid;
}

static rf_status launch(const rf_optimizer_state *o, int count, const rf_change *group,
                        const char *kernel, rf_thread_grid grid, const arguments *a) {
    if (!grid.threads[0]) return RF_OK;
    return rf_shipped_run(kernels_for(o, count, group), kernel, &grid, group->parameter->device,
                          a->at);
}

// ---- The length of the gradients

static rf_array group_squares(const rf_optimizer_state *o, int count, const rf_change *group) {
    ARGUMENTS a = {.count = 1};
    rf_thread_grid grid = grid_for(count, group, SQUARES_EACH);
    rf_array sums = rf_fresh(group->parameter->device, rf_memo_type(group->parameter),
                             RF_SHAPE(grid.threads[0]), &a.at[0].memory);
    RF_TRY_ARRAY(rf_status_of(sums));
    for (const rf_change *c = group; c < group + count; c++) {
        put_number(&a, c->parameter->size);
        RF_TRY_ARRAY(put_array(&a, c->gradient));
    }
    RF_TRY_ARRAY(launch(o, count, group, "squares", grid, &a));
    RF_TRY_ARRAY(pass_fault(&a, sums));
    return rf_sum(sums, RF_ALL);
}

rf_array rf_squared_length(const rf_optimizer_state *o, int count, const rf_change *changes) {
    rf_array total = {0};
    for (int first = 0, size; first < count; first += size) {
        size = group_size(count - first, changes + first);
        rf_array part = group_squares(o, size, changes + first);
        total = first ? rf_add(total, part) : part;
    }
    return total;
}

// ---- The update

static void put_rule(arguments *a, const rf_optimizer_state *o) {
    double rate = rf_scheduled_rate(o), shrinking = o->kind == RF_RULE_ADAMW ? o->weight_decay : 0;
    const double numbers[] = {o->clipping.value != 0 ? o->clipping.value : INFINITY,
                              o->weight_decay - shrinking,
                              1 - rate * shrinking,
                              rate,
                              o->kind == RF_RULE_SGD ? o->beta1 : 1 - o->beta1,
                              1 - o->beta2,
                              o->epsilon};
    for (int i = 0; i < RF_LEN(numbers); i++) a->at[a->count++].real = numbers[i];
    put_number(a, o->nesterov);
    put_number(a, o->steps + 1);
}

// The record still needs the parameters' present values, so the next go to other buffers.
static rf_status update_group(const rf_optimizer_state *o, rf_array findings, int count,
                              rf_change *group) {
    ARGUMENTS a = {0};
    rf_array rows[MOST_SLOTS];
    for (int i = 0; i < count; i++) rows[i] = rf_array_of(group[i].memo->rows);
    put_rule(&a, o);
    put_number(&a, findings.id != 0);
    RF_TRY(put_array(&a, findings.id ? rf_cast(findings, group->memo->rows->type) : rows[0]));
    for (int i = 0; i < count; i++) {
        rf_node *p = group[i].parameter;
        put_number(&a, p->size);
        RF_TRY(put_array(&a, rf_array_of(p)));
        RF_TRY(put_array(&a, group[i].gradient));
        if (group[i].overwrites) a.at[a.count - 1] = a.at[a.count - 2]; // Unread; must not alias.
        RF_TRY(put_array(&a, rows[i]));
        a.at[a.count++].memory = group[i].memory;
    }
    RF_TRY(launch(o, count, group, "update", grid_for(count, group, UPDATES_EACH), &a));
    for (int i = 0; i < count; i++) {
        RF_TRY(pass_fault(&a, group[i].next));
        RF_TRY(pass_fault(&a, rows[i]));
    }
    return RF_OK;
}

rf_status rf_launch_updates(const rf_optimizer_state *o, rf_array findings, int count,
                            rf_change *changes) {
    for (int first = 0, size; first < count; first += size) {
        size = group_size(count - first, changes + first);
        RF_TRY(update_group(o, findings, size, changes + first));
    }
    return RF_OK;
}
