// Gathers plots and tables into a page, into SVG files, or onto a terminal.
#include <math.h>
#include <rafter/report.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "array/array.h"
#include "base/file.h"
#include "measure/report/plots.h"
#include "measure/report/table.h"

extern const char rf_source_measure_page[], rf_source_measure_plot[], rf_source_measure_sort[];

typedef RF_LIST(rf_plot) plots;

typedef struct {
    rf_arena arena;
    const char *path, *title;
    const rf_profile *profile;
    const rf_sweep_data *sweep;
    RF_LIST(const rf_roofs *) devices; // Those measured, fastest first, and then those published.
    plots rooflines, curves, timelines;
    rf_text out;
} job;

// ---- Gathering

static bool comes_before(const rf_roofs *a, const rf_roofs *b) {
    return !a->source != !b->source ? !a->source : a->f32_rate > b->f32_rate;
}

static void add_device(job *j, const rf_roofs *roofs) {
    if (!roofs) return rf_failure_dismiss(); // A profile may come from another machine, or `check`.
    for (int i = 0; i < j->devices.count; i++)
        if (j->devices.at[i] == roofs) return;
    RF_PUSH(&j->arena, j->devices, roofs);
    for (int i = j->devices.count - 1; i > 0 && comes_before(roofs, j->devices.at[i - 1]); i--) {
        j->devices.at[i] = j->devices.at[i - 1];
        j->devices.at[i - 1] = roofs;
    }
}

static void find_devices(job *j) {
    for (int d = 0; j->sweep && d < j->sweep->devices.count; d++)
        add_device(j, j->sweep->devices.at[d]);
    for (int i = 0; j->profile && i < j->profile->row_count; i++)
        if (*j->profile->rows[i].device) add_device(j, rf_roofs_of(j->profile->rows[i].device));
}

// Starting up often dwarfs the rest, which then gets a plot of its own.
static void draw_timelines(job *j) {
    const rf_profile *p = j->profile;
    double ready = 0, last = 0;
    for (const rf_profile_span *s = p->spans; s < p->spans + p->span_count; s++) {
        const char *kind = p->rows[s->row].kind;
        last = fmax(last, s->start + s->seconds);
        if (!strcmp(kind, "setup") || !strcmp(kind, "compilation"))
            ready = fmax(ready, s->start + s->seconds);
    }
    RF_PUSH(&j->arena, j->timelines, rf_plot_timeline(&j->arena, "The whole run", p, 0));
    if (ready > last / 2 && ready < last)
        RF_PUSH(&j->arena, j->timelines,
                rf_plot_timeline(&j->arena, "After the last setup or compilation", p, ready));
}

static void draw(job *j) {
    find_devices(j);
    for (int d = 0; d < j->devices.count; d++)
        RF_PUSH(&j->arena, j->rooflines,
                rf_plot_roofline(&j->arena, j->devices.at[d], j->sweep, j->profile));
    for (int x = 0; j->sweep && x < j->sweep->experiment_count; x++)
        RF_PUSH(&j->arena, j->curves, rf_plot_curves(&j->arena, j->sweep, x));
    if (j->profile && j->profile->span_count) draw_timelines(j);
}

// Readers of XML refuse the whole file for one name in another encoding.
static void save(const char *path, rf_text *text) {
    rf_text_mend_utf8(text);
    rf_must(rf_file_replace(path, text->data, text->length, (rf_file_options){0}));
}

// Roofs are kept from one run to the next, so they may have been measured in a busier moment.
static const char *doubt_of_roofs(job *j) {
    const double beyond_noise = 1.25;
    for (int c = 0; c < j->sweep->experiment_count * j->sweep->devices.count; c++) {
        const rf_curve *curve = &j->sweep->curves[c];
        for (const rf_sweep_point *p = curve->points; p < curve->points + curve->count; p++)
            if (p->predicted.seconds > beyond_noise * p->seconds)
                return rf_words(
                    &j->arena,
                    "%s passes its roof on %s. Either it does less than was counted, or "
                    "the machine was busy when the roofs were measured; "
                    "`rafter cache clear` has them measured again.",
                    p->experiment, p->device->name);
    }
    return NULL;
}

// ---- The page

static void put_element(job *j, const char *tag, const char *attributes, const char *text) {
    rf_text_printf(&j->out, "<%s%s>", tag, attributes);
    rf_put_escaped(&j->out, text);
    rf_text_printf(&j->out, "</%s>\n", tag);
}

static void put_note(job *j, const char *text) { put_element(j, "p", " class='note'", text); }

static void put_section(job *j, const char *heading, const char *note, plots shown) {
    put_element(j, "h2", "", heading);
    put_note(j, note);
    rf_text_puts(&j->out, "<div class='plots'>\n");
    for (int i = 0; i < shown.count; i++) rf_plot_put(&j->out, &shown.at[i], NULL);
    rf_text_puts(&j->out, "</div>\n");
}

static void put_table(job *j, rf_figures table) { rf_figures_as_html(&j->out, &table); }

static void put_verdicts(job *j) {
    put_element(j, "p", "", j->profile->verdict);
    rf_text_puts(&j->out, "<ul>\n");
    for (const rf_profile_row *r = j->profile->rows; r < j->profile->rows + j->profile->row_count;
         r++) {
        rf_text advice = {.arena = &j->arena};
        for (const rf_profile_finding *f = r->findings; f < r->findings + r->finding_count; f++)
            if (f->likely) rf_text_printf(&advice, " %s %s", f->text, f->advice);
        if (!advice.length && (!*r->verdict || r->seconds < j->profile->kernel_seconds / 20))
            continue;
        rf_text_puts(&j->out, "<li>");
        put_element(j, "b", "", r->name);
        put_element(j, "code", "", rf_place_of_row(&j->arena, r));
        rf_text_puts(&j->out, "<br>");
        put_element(j, "span", "",
                    rf_words(&j->arena, "%s%s", r->verdict, advice.length ? advice.data : ""));
        rf_text_puts(&j->out, "</li>\n");
    }
    rf_text_puts(&j->out, "</ul>\n");
}

static void put_profile(job *j) {
    put_section(j, "Profile", "Point at a call for its name and time. Click a heading to sort.",
                j->timelines);
    if (j->profile->spans_dropped)
        put_note(j, "The timeline shows only the first calls. The table counts them all.");
    put_table(j, rf_row_figures(&j->arena, j->profile));
}

static void put_sweep(job *j) {
    put_section(
        j, "Sweep",
        "Each time is the median for one call and the wait for it, with the data already on "
        "the device. The prediction is the least time that the roofs allow.",
        j->curves);
    if (j->sweep->devices.count > 1) {
        put_element(j, "h3", "", "The n from which a device overtakes the CPU");
        put_table(j, rf_break_even_figures(&j->arena, j->sweep));
    }
    put_element(j, "h3", "", "Every size");
    put_table(j, rf_point_figures(&j->arena, j->sweep));
    const char *doubt = doubt_of_roofs(j);
    if (doubt) put_note(j, doubt);
}

static void write_page(void *context) {
    job *j = context;
    draw(j);
    rf_text_printf(&j->out,
                   "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
                   "<meta name='viewport' content='width=device-width'>\n<style>\n%s%s</style>\n",
                   rf_source_measure_plot, rf_source_measure_page);
    put_element(j, "title", "", j->title);
    put_element(j, "h1", "", j->title);
    if (j->profile) put_verdicts(j);
    if (j->devices.count) {
        put_section(
            j, "Roofline",
            "Nothing runs above the lines. Under the slope, speed is bound by memory; under "
            "the flat, by arithmetic. In a sweep, larger marks are larger sizes.",
            j->rooflines);
        put_table(j, rf_roof_figures(&j->arena, j->devices.count, j->devices.at));
    }
    for (int d = 0; d < j->devices.count; d++)
        if (j->devices.at[d]->source)
            put_note(j, rf_words(&j->arena, "%s: %s. The costs of a launch are assumed.",
                                 j->devices.at[d]->name, j->devices.at[d]->source));
    if (j->profile) put_profile(j);
    if (j->sweep) put_sweep(j);
    rf_text_printf(&j->out, "<script>\n%s</script>\n</html>\n", rf_source_measure_sort);
    save(j->path, &j->out);
}

// ---- Other forms

static void write_plots(void *context) {
    job *j = context;
    draw(j);
    const plots *groups[] = {&j->rooflines, &j->timelines, &j->curves};
    int number = 0, stem = (int)(strrchr(j->path, '.') - j->path);
    for (int g = 0; g < RF_LEN(groups); g++) {
        for (int i = 0; i < groups[g]->count; i++) {
            rf_text out = {.arena = &j->arena};
            rf_plot_put(&out, &groups[g]->at[i], rf_source_measure_plot);
            const char *path =
                ++number == 1 ? j->path : rf_words(&j->arena, "%.*s-%d.svg", stem, j->path, number);
            save(path, &out);
        }
    }
    if (!number)
        rf_abandon(rf_fail(RF_ERR_ARGUMENT, "the profile is empty, so there is nothing to plot"));
}

static void print_table(job *j, const char *heading, rf_figures table) {
    rf_text_printf(&j->out, "%s%s\n", j->out.length ? "\n" : "", heading);
    rf_figures_as_text(&j->out, &table);
}

static void print_sweep(void *context) {
    job *j = context;
    find_devices(j);
    print_table(j, "Roofs", rf_roof_figures(&j->arena, j->devices.count, j->devices.at));
    print_table(j, "One call and the wait for it", rf_point_figures(&j->arena, j->sweep));
    const char *doubt = doubt_of_roofs(j);
    if (doubt) rf_text_printf(&j->out, "\n%s\n", doubt);
    if (j->sweep->devices.count > 1)
        print_table(j, "The n from which a device overtakes the CPU",
                    rf_break_even_figures(&j->arena, j->sweep));
    if (fputs(j->out.data, stdout) == EOF)
        rf_abandon(rf_fail(RF_ERR_FILE, "cannot write to standard output"));
}

static rf_status run(void (*write)(void *), job *j) {
    j->out.arena = &j->arena;
    rf_status status = rf_attempt_in_c(write, j);
    rf_arena_free(&j->arena);
    return status;
}

rf_status rf_sweep_print(rf_sweep sweep) {
    RF_ENTER();
    job j = {0};
    RF_TRY(rf_sweep_data_of(sweep, &j.sweep));
    return run(print_sweep, &j);
}

rf_status rf_report_save(const char *path, rf_report report) {
    RF_ENTER();
    RF_TRY(rf_check_text(path, "path"));
    job j = {
        .path = path, .title = report.title ? report.title : "Rafter", .profile = report.profile};
    if (report.sweep.id) RF_TRY(rf_sweep_data_of(report.sweep, &j.sweep));
    if (!j.sweep && !j.profile)
        return rf_fail(RF_ERR_ARGUMENT, "a report needs a .profile or a .sweep");
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".svg") == 0) return run(write_plots, &j);
    if (extension && strcasecmp(extension, ".html") == 0) return run(write_page, &j);
    return rf_fail(RF_ERR_ARGUMENT, "the name of a report ends in .html or .svg, but %s does not",
                   path);
}
