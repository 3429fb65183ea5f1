// The recording of a profile: an account for each name and caller, in bounded memory.
#ifndef RF_MEASURE_PROFILE_LEDGER_H
#define RF_MEASURE_PROFILE_LEDGER_H

#include <rafter/profile.h>

#include "base/dict.h"
#include "measure/cost/study.h"

typedef struct {
    const char *file, *function; // Empty if they are not known.
    int line;
} rf_location;

// The launches of one kernel that are alike, or are taken to be.
typedef struct rf_batch {
    const rf_kernel *kernel;
    rf_launch launch;      // The first, without its globals.
    double weight;         // How many of that they amount to.
    const rf_study *study; // NULL until it has been made.
    struct rf_batch *older;
} rf_batch;

typedef struct rf_account {
    rf_activity_kind kind;
    rf_device *device;
    const char *name;
    const rf_caller *caller; // May be NULL.
    rf_location location;    // For most, not before the end.
    uint64_t mark;           // Tells apart the kernels of one function.
    int64_t calls;
    double seconds;
    double first_seconds, first_host_seconds; // Of the first call.
    rf_cost cost;

    rf_batch *batches;
    int batch_count;
    rf_study *heaviest; // Of the launches that have been costed, or NULL.
    double heaviest_work;

    // The public calls that it was part of, and those that brought new code for a kernel.
    int64_t visits, variants;
    uint64_t visit_serial, variant_serial;

    // Of a wait: the times that it followed new launches, and how many of those there were.
    int64_t round_trips, launches;

    struct rf_account *merged_into;
    int row;
} rf_account;

typedef struct {
    const rf_account *account;
    rf_profile_span span;
} rf_entry;

typedef struct {
    rf_device *device;
    int64_t launches; // Since the last wait.
    double busy_until;
} rf_tab;

typedef struct {
    rf_arena arena;
    rf_dict by_key;
    RF_LIST(rf_account *) accounts;
    RF_LIST(rf_entry) entries;
    RF_LIST(rf_tab) tabs;
    int64_t entries_dropped;
    bool has_gaps;                               // For want of memory.
    double start, end;                           // By rf_clock.
    double own_seconds;                          // The profiler's.
    double inside_seconds;                       // The host's, in what has an account.
    double kernel_seconds;                       // During which a device ran any.
    void (*on_account)(const rf_account *added); // May be NULL.
} rf_ledger;

// ---- ledger.c

// A zeroed ledger gets all the work from now on. It must stay where it is.
void rf_ledger_open(rf_ledger *ledger);
void rf_ledger_close(void);

// ---- costing.c, for jobs (see arena.h)

void rf_account_launch(rf_ledger *ledger, rf_account *account, const rf_activity *activity);
void rf_account_settle(rf_ledger *ledger, rf_account *account); // Costs its batches.
void rf_cost_add(rf_cost *sum, const rf_cost *cost, double times);

// ---- lines.c, for jobs: finds the location of each account that has only a caller.
void rf_ledger_locate(rf_ledger *ledger);

// ---- rows.c: a closed ledger as a profile that is yet to be judged.
rf_status rf_ledger_publish(rf_ledger *ledger, rf_profile **out);

#endif
