// Turns a ledger's accounts into a profile's rows.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "measure/profile/ledger.h"
#include "measure/profile/profile.h"
#include "measure/report/words.h"

enum {
    MANY_ROUND_TRIPS = 20,
    FEW_LAUNCHES = 16, // Between two waits.
    MANY_VARIANTS = 5  // A loop's first trips may differ from the rest.
};

typedef struct {
    rf_ledger *ledger;
    rf_profile *profile;
    rf_arena *arena;
    RF_LIST(rf_account *) shown;
} publication;

// ---- Which accounts make rows

// A library loads its code in its first call, while the device stands idle on the clock.
static void set_warm_up_apart(rf_ledger *ledger, rf_account *a) {
    if (a->kind != RF_RUNS_LIBRARY || a->calls < 2) return;
    double usual = (a->seconds - a->first_seconds) / (double)(a->calls - 1);
    double excess = fmin(a->first_seconds - usual, a->first_host_seconds);
    if (!a->device->backend->streams || excess < 4 * usual) return;
    a->seconds -= excess;
    ledger->kernel_seconds -= excess;
    rf_account warm_up = {RF_SETS_UP,  a->device,  "first calls of libraries", NULL,
                          {"", "", 0}, .calls = 1, .seconds = excess};
    RF_PUSH(&ledger->arena, ledger->accounts,
            rf_clone(&ledger->arena, &warm_up, 1, sizeof warm_up));
}

static void merge(rf_account *into, rf_account *a) {
    a->merged_into = into;
    into->calls += a->calls;
    into->seconds += a->seconds;
    into->visits += a->visits;
    if (a->variants > into->variants) into->variants = a->variants;
    into->round_trips += a->round_trips;
    into->launches += a->launches;
    rf_cost_add(&into->cost, &a->cost, 1);
    if (a->heaviest_work <= into->heaviest_work) return;
    into->heaviest = a->heaviest;
    into->heaviest_work = a->heaviest_work;
}

static bool waits_in_loop(const rf_account *a) {
    return a->round_trips >= MANY_ROUND_TRIPS && a->launches <= FEW_LAUNCHES * a->round_trips;
}

static int longest_first(const void *a, const void *b) {
    double x = (*(rf_account *const *)a)->seconds, y = (*(rf_account *const *)b)->seconds;
    return (x < y) - (x > y);
}

// One line may have several return addresses, and a user's kernel several callers.
static void choose_rows(publication *p) {
    rf_ledger *ledger = p->ledger;
    rf_dict by_line = {0};
    for (int i = 0; i < ledger->accounts.count; i++) {
        rf_account *a = ledger->accounts.at[i];
        const char *key =
            rf_words(&ledger->arena, "%d %p %" PRIx64 " %s\n%s:%d %s", a->kind, (void *)a->device,
                     a->mark, a->name, a->location.file, a->location.line, a->location.function);
        rf_account *first = rf_dict_get(&by_line, key, strlen(key));
        if (first)
            merge(first, a);
        else
            rf_dict_set(&by_line, &ledger->arena, key, strlen(key), a);
    }
    for (int i = 0; i < ledger->accounts.count; i++) {
        rf_account *a = ledger->accounts.at[i];
        bool is_idle = a->kind == RF_WAITS && !a->device->backend->streams && !waits_in_loop(a);
        if (!a->merged_into && !is_idle) RF_PUSH(&ledger->arena, p->shown, a);
    }
    if (p->shown.count)
        qsort(p->shown.at, (size_t)p->shown.count, sizeof(rf_account *), longest_first);
}

// ---- A row

static const char *kept(const publication *p, const char *text) {
    return text ? rf_clone_text(p->arena, text, strlen(text)) : "";
}

static void list_findings(const publication *p, const rf_account *a, rf_profile_row *row) {
    int studied = a->heaviest ? a->heaviest->finding_count : 0;
    rf_profile_finding *next = row->findings =
        RF_NEW(p->arena, rf_profile_finding, (size_t)studied + 1);
    for (int i = 0; i < studied; i++) {
        const rf_finding *f = &a->heaviest->findings[i];
        *next++ = (rf_profile_finding){f->cause, kept(p, f->text), f->advice, false};
    }
    if (waits_in_loop(a))
        *next++ = (rf_profile_finding){
            "wait",
            rf_words(p->arena,
                     "The host waits here %" PRId64 " times in %" PRId64 " launches, and each time "
                     "the device then stands idle until it is given more.",
                     a->round_trips, a->launches),
            "Keep the value in an array and read it after the loop, or only every 100th time.",
            false};
    else if (a->variants >= MANY_VARIANTS && 2 * a->variants > a->visits)
        *next++ = (rf_profile_finding){
            "recompilation",
            rf_words(p->arena, "It needed new code in %" PRId64 " of its %" PRId64 " calls.",
                     a->variants, a->visits),
            "Code is made for each type, rank, block size, small extent and chain of operations. "
            "Keep those the same from trip to trip; numbers and large extents are free to vary.",
            false};
    row->finding_count = (int)(next - row->findings);
}

static double ratio(double x, double y) { return y > 0 ? x / y : 0; }

static rf_profile_row row_of(const publication *p, const rf_account *a) {
    static const char *const kinds[] = {
        [RF_RUNS_KERNEL] = "kernel",   [RF_RUNS_LIBRARY] = "library", [RF_COPIES] = "kernel",
        [RF_UPLOADS] = "transfer",     [RF_DOWNLOADS] = "transfer",   [RF_WAITS] = "wait",
        [RF_COMPILES] = "compilation", [RF_SETS_UP] = "setup"};
    rf_occupancy occupancy = a->heaviest ? a->heaviest->occupancy : (rf_occupancy){0};
    rf_profile_row row = {.kind = kinds[a->kind],
                          .name = kept(p, a->name),
                          .device = a->device ? a->device->name : "",
                          .file = kept(p, a->location.file),
                          .function = kept(p, a->location.function),
                          .line = a->location.line,
                          .calls = a->calls,
                          .seconds = a->seconds,
                          .bytes = round(a->cost.bytes),
                          .operations = round(a->cost.operations),
                          .float64_operations = round(a->cost.float64_operations),
                          .special_operations = round(a->cost.special_operations),
                          .integer_operations = round(a->cost.integer_operations),
                          .tensor_type =
                              a->cost.tensor_type ? rf_dtype_name(a->cost.tensor_type) : "",
                          .estimated = a->cost.estimated,
                          .registers = occupancy.registers,
                          .local_bytes = occupancy.local_bytes,
                          .shared_bytes = occupancy.shared_bytes,
                          .occupancy = occupancy.share,
                          .occupancy_limit = kept(p, occupancy.limit),
                          .intensity = ratio(a->cost.operations, a->cost.bytes),
                          .bytes_per_second = ratio(a->cost.bytes, a->seconds),
                          .operations_per_second = ratio(a->cost.operations, a->seconds),
                          .bound = "",
                          .verdict = ""};
    list_findings(p, a, &row);
    return row;
}

// ---- The whole

static double seconds_of(const rf_profile *profile, const char *kind) {
    double seconds = 0;
    for (int i = 0; i < profile->row_count; i++)
        if (rf_row_is(&profile->rows[i], kind)) seconds += profile->rows[i].seconds;
    return seconds;
}

static void add_up(const rf_ledger *ledger, rf_profile *p) {
    p->profiler_seconds = ledger->own_seconds;
    p->seconds = ledger->end - ledger->start - ledger->own_seconds;
    p->kernel_seconds = fmax(0, ledger->kernel_seconds);
    p->transfer_seconds = seconds_of(p, "transfer");
    p->compilation_seconds = seconds_of(p, "compilation");
    p->setup_seconds = seconds_of(p, "setup");
    p->wait_seconds = seconds_of(p, "wait");
    p->host_seconds = fmax(0, p->seconds - ledger->inside_seconds);
    // What the host does while kernels run would remain, though they hide it now.
    double remaining = fmax(p->seconds - p->kernel_seconds,
                            p->host_seconds + p->compilation_seconds + p->setup_seconds);
    p->speedup_limit = fmax(1, ratio(p->seconds, remaining));
    p->bound = p->verdict = "";
}

static void publish(void *context) {
    publication *p = context;
    rf_ledger *ledger = p->ledger;
    rf_profile *profile = p->profile;
    for (int i = 0; i < ledger->accounts.count; i++) {
        rf_account_settle(ledger, ledger->accounts.at[i]);
        set_warm_up_apart(ledger, ledger->accounts.at[i]);
    }
    rf_ledger_locate(ledger);
    choose_rows(p);
    profile->rows = RF_NEW(p->arena, rf_profile_row, (size_t)p->shown.count);
    for (; profile->row_count < p->shown.count; profile->row_count++) {
        p->shown.at[profile->row_count]->row = profile->row_count;
        profile->rows[profile->row_count] = row_of(p, p->shown.at[profile->row_count]);
    }
    profile->spans = RF_NEW(p->arena, rf_profile_span, (size_t)ledger->entries.count);
    for (; profile->span_count < ledger->entries.count; profile->span_count++) {
        rf_entry entry = ledger->entries.at[profile->span_count];
        entry.span.row =
            (entry.account->merged_into ? entry.account->merged_into : entry.account)->row;
        profile->spans[profile->span_count] = entry.span;
    }
    profile->spans_dropped = ledger->entries_dropped;
    add_up(ledger, profile);
}

rf_status rf_ledger_publish(rf_ledger *ledger, rf_profile **out) {
    if (ledger->has_gaps) return rf_out_of_memory();
    rf_kept_profile *made = calloc(1, sizeof *made);
    if (!made) return rf_out_of_memory();
    rf_status status =
        rf_attempt_in_c(publish, &(publication){ledger, &made->profile, &made->arena, {0}});
    if (status == RF_OK)
        *out = &made->profile;
    else
        rf_profile_free(&made->profile);
    return status;
}
