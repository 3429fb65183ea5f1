// Sets each row beside its roofs, and says in words what binds it.
#include <math.h>

#include "measure/profile/profile.h"
#include "measure/report/words.h"

#define NEAR_ROOF 0.6   // Past this share, no cause has much left to explain.
#define NOTICEABLE 0.1  // A share of the time that is worth a remark.
#define BRIEF 1e-5      // Seconds that a call can take just to bring its code into caches.
#define SPECIAL_COST 16 // In operations, at the least: a GPU has an eighth as many units for them.

typedef struct {
    rf_profile *profile;
    rf_arena *arena;
    const rf_roofs *(*roofs_of)(const char *device);
} court;

static double seconds_at(double amount, double rate) { return rate > 0 ? amount / rate : 0; }

// ---- Kernels and libraries' calls

static rf_dtype type_named(const char *name) {
    for (rf_dtype type = RF_BOOL; type <= RF_C128; type++)
        if (strcmp(rf_dtype_name(type), name) == 0) return type;
    return 0;
}

typedef struct {
    double seconds;
    const char *name;
    rf_figure peak;
} roof;

// Integers have no roof of their own: an operation on one takes the place of a multiply-add.
static roof arithmetic_roof(const court *c, const rf_profile_row *row, const rf_roofs *roofs) {
    rf_dtype tensor = type_named(row->tensor_type);
    bool is_double = 2 * row->float64_operations > row->operations;
    double rate = rf_roof_rate(roofs, tensor ? tensor : is_double ? RF_F64 : RF_F32, tensor);
    roof r = {seconds_at(row->operations, rate), is_double ? "float64" : "float32",
              rf_figure_of(rate, "FLOP/s")};
    if (tensor) {
        r.name = rf_words(c->arena, "tensor cores on %s", row->tensor_type);
        return r;
    }
    double narrow = row->operations - row->float64_operations + 2 * row->integer_operations;
    r.seconds = seconds_at(narrow, roofs->f32_rate) +
                seconds_at(row->float64_operations, roofs->f64_rate) +
                seconds_at((SPECIAL_COST - 1) * row->special_operations, rate);
    return r;
}

// Whether data that fits in the cache was there shows only in the speed.
static roof memory_roof(const rf_profile_row *row, const rf_roofs *roofs) {
    bool is_cached = row->bytes <= (double)row->calls * (double)roofs->cache_bytes &&
                     row->bytes_per_second > roofs->memory_bandwidth &&
                     roofs->cache_bandwidth > roofs->memory_bandwidth;
    double bandwidth = is_cached ? roofs->cache_bandwidth : roofs->memory_bandwidth;
    return (roof){seconds_at(row->bytes, bandwidth), is_cached ? "the last cache" : "memory",
                  rf_figure_of(bandwidth, "B/s")};
}

static const char *outlook(const rf_profile_row *row) {
    if (row->share_of_roof > 1 + NOTICEABLE)
        return " To pass it, it must stay in a nearer cache or do less than was counted, unless "
               "the roofs were measured on a busy machine.";
    if (row->share_of_roof < NEAR_ROOF)
        return row->finding_count ? ""
                                  : " No usual cause was found; its threads may wait on long "
                                    "chains of loads or results, or read the same data often.";
    return strcmp(row->bound, "bandwidth") == 0
               ? " Only moving fewer bytes will help: fuse it with its neighbours, or use a "
                 "narrower type."
               : " Only fewer or cheaper operations will help.";
}

static void judge_work(const court *c, rf_profile_row *row, const rf_roofs *roofs) {
    roof memory = memory_roof(row, roofs), arithmetic = arithmetic_roof(c, row, roofs);
    const roof *binding = arithmetic.seconds > memory.seconds ? &arithmetic : &memory;
    double calls = (double)row->calls, launches = calls * roofs->launch_seconds;
    if (row->seconds <= calls * fmax(BRIEF, 2 * roofs->wait_seconds) &&
        binding->seconds < fmax(launches, row->seconds / 4)) {
        row->bound = "launch";
        row->share_of_roof = fmin(1, fmax(launches, binding->seconds) / row->seconds);
        row->verdict =
            rf_words(c->arena,
                     "Bound by launch: a call takes %s, and has work for only %s. Give "
                     "each call more: batch small problems, or let more operations fuse.",
                     rf_figure_of(row->seconds / calls, "s").text,
                     rf_figure_of(binding->seconds / calls, "s").text);
        return;
    }
    row->bound = binding == &memory ? "bandwidth" : "arithmetic";
    row->share_of_roof = binding->seconds / row->seconds;
    bool is_far = row->share_of_roof < NEAR_ROOF;
    row->verdict = rf_words(
        c->arena, "Bound by %s, %s %s%.*f%% of the roof for %s (%s).%s", row->bound,
        is_far ? "but at only" : "and at", row->estimated ? "about " : "", row->share_of_roof < 0.1,
        100 * row->share_of_roof, binding->name, binding->peak.text, outlook(row));
    for (rf_profile_finding *f = row->findings; f < row->findings + row->finding_count; f++)
        f->likely = is_far || (strcmp(f->cause, "doubles") == 0 && binding == &arithmetic);
}

// ---- The rest

static void judge_transfer(const court *c, rf_profile_row *row, const rf_roofs *roofs) {
    const __typeof__(roofs->to_host) *link =
        strcmp(row->name, "to host") == 0 ? &roofs->to_host : &roofs->to_device;
    double bandwidth = fmax(link->pinned_bandwidth, link->pageable_bandwidth);
    if (bandwidth == 0) bandwidth = roofs->memory_bandwidth / 2; // It is a copy within memory.
    double moving = seconds_at(row->bytes, bandwidth),
           starting = (double)row->calls * link->seconds;
    row->bound = "transfer";
    row->share_of_roof = fmin(1, (moving + starting) / row->seconds);
    const char *advice = "Keep the data in arrays between calls.";
    if (starting > moving)
        advice = "These are small, so fewer and larger ones would help.";
    else if (row->bytes_per_second < link->pageable_bandwidth / 4)
        advice = "That is slow even for memory from malloc, whose pages may be new: reuse it, use "
                 "pinned memory, or keep the data in arrays between calls.";
    else if (link->pinned_bandwidth > 0 && row->share_of_roof < NEAR_ROOF)
        advice = "Keep the data in arrays between calls, or use pinned memory.";
    row->verdict = rf_words(c->arena, "Bound by transfer, at %s of a possible %s. %s",
                            rf_figure_of(row->bytes_per_second, "B/s").text,
                            rf_figure_of(bandwidth, "B/s").text, advice);
}

static void weigh_loop_findings(const rf_profile *p, rf_profile_row *row, const rf_roofs *roofs) {
    for (rf_profile_finding *f = row->findings; f < row->findings + row->finding_count; f++) {
        if (strcmp(f->cause, "recompilation") == 0)
            f->likely = p->compilation_seconds > NOTICEABLE * p->kernel_seconds;
        if (strcmp(f->cause, "wait") == 0)
            f->likely = roofs && !roofs->cores &&
                        (double)row->calls * roofs->wait_seconds > NOTICEABLE * p->kernel_seconds;
    }
}

// ---- The program

static const char *commonest_bound(const rf_profile *p) {
    static const char *const bounds[] = {"launch", "transfer", "bandwidth", "arithmetic"};
    const char *found = "";
    double most = 0;
    for (int k = 0; k < RF_LEN(bounds); k++) {
        double seconds = 0;
        for (int i = 0; i < p->row_count; i++)
            if (strcmp(p->rows[i].bound, bounds[k]) == 0) seconds += p->rows[i].seconds;
        if (seconds > most) most = seconds, found = bounds[k];
    }
    return found;
}

static void judge_program(const court *c) {
    rf_profile *p = c->profile;
    const struct {
        double seconds;
        const char *words;
    } parts[] = {{p->kernel_seconds, "kernels"},
                 {p->transfer_seconds, "transfers"},
                 {p->compilation_seconds, "compiling, of which a second run will need less"},
                 {p->setup_seconds, "setting up, which a longer run would not notice"},
                 {p->host_seconds, "the host's own code"}};
    int largest = 0;
    for (int i = 1; i < RF_LEN(parts); i++)
        if (parts[i].seconds > parts[largest].seconds) largest = i;
    p->bound = commonest_bound(p);
    p->verdict = rf_words(
        c->arena,
        "The largest part of the time, %.0f%%, goes to %s.%s However fast its kernels ran, the "
        "program could be at most %.2f times as fast.",
        100 * seconds_at(parts[largest].seconds, p->seconds), parts[largest].words,
        *p->bound ? rf_words(c->arena, " The device's work is mostly bound by %s.", p->bound) : "",
        p->speedup_limit);
}

static void judge(void *context) {
    const court *c = context;
    rf_profile *p = c->profile;
    for (rf_profile_row *row = p->rows; row < p->rows + p->row_count; row++) {
        bool has_roof = rf_row_computes(row) || rf_row_is(row, "transfer");
        const rf_roofs *roofs = has_roof || row->finding_count ? c->roofs_of(row->device) : NULL;
        rf_failure_dismiss();
        if (roofs && has_roof && row->seconds > 0)
            (rf_row_computes(row) ? judge_work : judge_transfer)(c, row, roofs);
        weigh_loop_findings(p, row, roofs);
    }
    judge_program(c);
}

rf_status rf_profile_judge(rf_profile *profile, const rf_roofs *(*roofs_of)(const char *device)) {
    return rf_attempt_in_c(judge, &(court){profile, rf_arena_of(profile), roofs_of});
}
