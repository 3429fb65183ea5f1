// The watcher that keeps a ledger.
#include "measure/profile/ledger.h"

#include <math.h>
#include <string.h>

#include "device/setting.h"
#include "measure/report/words.h"

enum { MOST_ENTRIES = 50000, NAME_BYTES = 256 };

static rf_ledger *ledger;

// ---- NVTX, for NVIDIA's profilers

#define NVTX_FUNCTIONS(X)                \
    X(int, nvtxRangePushA, const char *) \
    X(int, nvtxRangePop, void)

static struct { NVTX_FUNCTIONS(RF_LIBRARY_POINTER) } nvtx;
static rf_vendor nvtx_library = {
    .name = "NVTX",
    .files = (const char *const[]){"libnvtx3interop.so.1", "libnvToolsExt.so.1", NULL},
    .functions = RF_LIBRARY_NAMES(NVTX_FUNCTIONS),
    .table = &nvtx};
static bool marks_ranges;

// ---- Accounts

static bool is_device_work(rf_activity_kind kind) { return kind <= RF_DOWNLOADS; }
static bool computes(rf_activity_kind kind) { return kind <= RF_COPIES; }

// The calls that run the user's own code are macros, in capitals.
static bool is_librarys(const char *call) { return strncmp(call, "rf_", 3) == 0; }

static rf_tab *tab_of(rf_device *device) {
    for (int i = 0; i < ledger->tabs.count; i++)
        if (ledger->tabs.at[i].device == device) return &ledger->tabs.at[i];
    RF_PUSH(&ledger->arena, ledger->tabs, (rf_tab){.device = device});
    return &ledger->tabs.at[ledger->tabs.count - 1];
}

static const char *name_of(const rf_activity *activity) {
    switch (activity->kind) {
    case RF_RUNS_KERNEL:
        return activity->launch->subject ? activity->launch->subject->name : "kernel";
    case RF_RUNS_LIBRARY: return activity->call->name;
    case RF_COPIES: return "copy";
    case RF_UPLOADS: return "to device";
    case RF_DOWNLOADS: return "to host";
    case RF_COMPILES: return "compiling and loading kernels";
    case RF_WAITS: return rf_present_call().name;
    default: return activity->name;
    }
}

// A kernel of the user's own is found by its source, and one of Rafter's by the call that it
// serves.
static void introduce(rf_account *a, const rf_subject *subject) {
    rf_arena *arena = &ledger->arena;
    const char *call = a->caller ? a->caller->call : "";
    bool is_fused = subject && subject->caller;
    const rf_place *place = subject && !is_fused && !is_librarys(call) ? subject->place : NULL;
    if (place)
        a->location =
            (rf_location){place->file, place->function ? place->function : "", place->line};
    if (subject && !is_fused && is_librarys(call))
        a->name = rf_words(arena, "%s (%s)", call + 3, a->name);
    if (computes(a->kind) && !is_fused && !place && a->caller && a->caller->derivative)
        a->name = rf_words(arena, "%s, for a derivative", a->name);
}

// Where the lines of an RF_CODE block are not known, its loops differ only in their text.
static uint64_t mark_of(const rf_place *place) {
    return place ? rf_hash(place->statement, strlen(place->statement)) + (uint64_t)place->line : 0;
}

static rf_account *account_of(const rf_activity *activity) {
    const rf_subject *subject = activity->launch ? activity->launch->subject : NULL;
    const rf_caller *caller = subject && subject->caller ? subject->caller : rf_caller_now();
    if (activity->kind == RF_COMPILES || activity->kind == RF_SETS_UP) caller = NULL;
    const char *name = name_of(activity);
    struct {
        uintptr_t head[4];
        char name[NAME_BYTES];
    } key = {{activity->kind, (uintptr_t)activity->device, (uintptr_t)caller,
              subject ? mark_of(subject->place) : 0},
             ""};
    size_t length = strnlen(name, NAME_BYTES);
    memcpy(key.name, name, length);
    rf_account *a = rf_dict_get(&ledger->by_key, &key, sizeof key.head + length);
    if (a) return a;
    a = RF_NEW(&ledger->arena, rf_account, 1);
    *a = (rf_account){activity->kind, activity->device,        name,
                      caller,         .location = {"", "", 0}, .mark = key.head[3]};
    introduce(a, subject);
    RF_PUSH(&ledger->arena, ledger->accounts, a);
    rf_dict_set(&ledger->by_key, &ledger->arena, &key, sizeof key.head + length, a);
    if (ledger->on_account) ledger->on_account(a);
    return a;
}

static rf_cost cost_of_call(const rf_vendor_call *call) {
    bool is_double = call->arithmetic == RF_F64 || call->arithmetic == RF_C128;
    rf_cost cost = {.operations = call->operations,
                    .float64_operations = is_double ? call->operations : 0,
                    .tensor_type = call->on_tensor_cores ? call->arithmetic : 0};
    for (int i = 0; i < call->use_count; i++)
        if (call->uses[i].span.buffer) cost.bytes += (double)call->uses[i].bytes;
    return cost;
}

typedef struct {
    const rf_activity *activity;
    rf_account *account;
} opening;

static void open_account(void *context) {
    opening *o = context;
    const rf_activity *activity = o->activity;
    rf_tab *tab = tab_of(activity->device);
    if (activity->kind == RF_WAITS && !tab->launches && !activity->device->backend->streams) return;
    rf_account *a = o->account = account_of(activity);
    rf_public_call call = rf_present_call();
    bool is_new_visit = a->visit_serial != call.serial;
    a->visit_serial = call.serial;
    a->visits += is_new_visit;
    a->calls++;
    tab->launches += computes(a->kind);
    if (a->kind == RF_RUNS_KERNEL) {
        rf_account_launch(ledger, a, activity);
    } else if (a->kind == RF_RUNS_LIBRARY) {
        rf_cost cost = cost_of_call(activity->call);
        rf_cost_add(&a->cost, &cost, 1);
    } else if (is_device_work(a->kind)) {
        a->cost.bytes += (double)activity->bytes * (a->kind == RF_COPIES ? 2 : 1);
    } else if (a->kind == RF_WAITS) {
        // A loop inside one of the library's calls is not the user's to mend.
        a->round_trips += tab->launches && (is_new_visit || !is_librarys(call.name));
        a->launches += tab->launches;
        tab->launches = 0;
    }
}

// ---- The watcher

static void *open_activity(const rf_activity *activity) {
    opening o = {activity, NULL};
    if (rf_attempt(open_account, &o) != RF_OK) {
        if (o.account) o.account->cost.estimated = true;
        ledger->has_gaps |= !o.account;
    }
    if (o.account && marks_ranges) nvtx.nvtxRangePushA(o.account->name);
    return o.account;
}

static void close_activity(void *account, double host_seconds) {
    rf_account *a = account;
    if (marks_ranges) nvtx.nvtxRangePop();
    if (a->calls == 1) a->first_host_seconds = host_seconds;
    ledger->inside_seconds += host_seconds;
}

static void add_entry(void *entry) { RF_PUSH(&ledger->arena, ledger->entries, *(rf_entry *)entry); }

static void note_time(void *account, int queue, double start, double seconds) {
    rf_account *a = account;
    if (a->seconds == 0) a->first_seconds = seconds;
    a->seconds += seconds;
    if (computes(a->kind)) {
        rf_tab *tab = tab_of(a->device);
        ledger->kernel_seconds += fmax(0, start + seconds - fmax(start, tab->busy_until));
        tab->busy_until = fmax(tab->busy_until, start + seconds);
    }
    if (queue == RF_ON_HOST && is_device_work(a->kind) && !a->device->backend->streams) queue = 0;
    if (a->kind == RF_WAITS && !a->device->backend->streams) return;
    rf_entry entry = {a, {.stream = queue, .start = start - ledger->start, .seconds = seconds}};
    if (ledger->entries.count < MOST_ENTRIES) {
        if (rf_attempt(add_entry, &entry) == RF_OK) return;
        rf_failure_forget();
    }
    ledger->entries_dropped++;
}

void rf_ledger_open(rf_ledger *opened) {
    static const rf_watcher watcher = {open_activity, close_activity, note_time};
    // A tool that wants ranges says so in this way.
    marks_ranges = rf_setting("NVTX_INJECTION64_PATH") && rf_vendor_load(&nvtx_library);
    ledger = opened;
    ledger->start = rf_clock();
    rf_watch_start(&watcher);
}

void rf_ledger_close(void) {
    double before = rf_clock();
    rf_watch_stop();
    ledger->end = rf_clock();
    ledger->inside_seconds += ledger->end - before;
    ledger = NULL;
}
