#include "cli/check_text.h"

#include "base/units.h"
#include "cli/build.h"
#include "cli/check_counts.h"
#include "cli/check_repeat.h"
#include "cli/print.h"
#include "cli/redaction.h"
#include "cli/summary.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_HOLDS = 12 };

/* Less than this happens to any thread on a machine that is not even busy. */
#define LONG_STALL_NS NS_PER_MS

struct page {
    struct buffer text;
    const struct dossier *dossier;
    bool stacks;
};

#define SAY(page, ...) buffer_format(&(page)->text, __VA_ARGS__)

static const char *reason_for_ending(const struct dossier *dossier) {
    if (dossier->unperturbed->not_started)
        return "";
    switch (dossier->result->end) {
    case SEARCH_NO_THREADS:
        return " It never has two threads or processes where it may be varied, so it has no other "
               "schedule.";
    case SEARCH_NO_TRIALS:
        return " Nothing was searched, since the options leave no trial to make here.";
    case SEARCH_OUT_OF_BUDGET:
        return " The budget is used up.";
    case SEARCH_STOPPED:
        return " The search was stopped.";
    default:
        return "";
    }
}

char *check_headline(const struct dossier *dossier) {
    const struct search_result *result = dossier->result;
    char outcome[OUTCOME_TEXT_SIZE];
    if (result->found) {
        bool ends_alike =
            outcome_equal(dossier->different->ending.outcome, dossier->unperturbed->ending.outcome);
        return memory_format(
            "%s changes %s, found in %" PRIu64 " runs.", cause_subject(result->different.cause),
            ends_alike ? "what the command does" : "how the command ends", result->tried);
    }
    if (dossier_found(dossier))
        return memory_format("The unperturbed run already breaks %s%s.",
                             strcmp(dossier->verdict->finding->property, FINDING_ASSERTION) ? ""
                                                                                            : "an ",
                             dossier->verdict->finding->property);
    if (result->unperturbed_verdict.untested)
        return memory_copy_string(CHECK_UNTESTED_HEADLINE);
    AUTO_FREE char *runs = result->runs == 1 ? memory_copy_string("The one run")
                                             : memory_format("All %" PRIu64 " runs", result->runs);
    if (!dossier->failing) {
        struct buffer line = {0};
        buffer_format(&line, "%s passed.%s", runs, reason_for_ending(dossier));
        check_counts_say_unmatched(&line, &result->verdicts);
        return (char *)line.data;
    }
    return memory_format("%s failed%s, with %s.%s", runs, result->runs == 1 ? "" : " alike",
                         outcome_format(dossier->failing->ending.outcome, outcome),
                         reason_for_ending(dossier));
}

static void say_site(struct page *page, const struct site *site, int indent) {
    if (site->text)
        SAY(page, "%*sin %s\n", indent, "", site->text);
    for (size_t i = 0; page->stacks && i < site->frames.count; i++)
        SAY(page, "%*s  #%zu %s\n", indent, "", i, site->frames.items[i]);
}

static void say_remark(struct page *page, const char *label, const struct remark *remark) {
    enum { MARGIN = 2, STEP_IN = 4 };
    SAY(page, "%*s%s%s\n", MARGIN, "", label, remark->text ?: "that thread does nothing more");
    say_site(page, &remark->site, MARGIN + (int)strlen(label) + STEP_IN);
}

static void say_hold(struct page *page, const struct story_hold *hold,
                     const struct dossier_hold *known) {
    enum { INDENT = 6 };
    char time[UNITS_TEXT_SIZE];
    SAY(page, "  step %" PRIu64 ", %s: held for %s", hold->step, hold->thread,
        units_describe_time(hold->held_ns, time));
    if (!known->site.text) {
        SAY(page, " at 0x%" PRIx64 "%s", hold->address, *hold->place ? " in " : "");
        text_escape(&page->text, hold->place, strlen(hold->place));
    }
    SAY(page, "\n");
    say_site(page, &known->site, INDENT);
    if (hold->point)
        SAY(page, "%*spast the %s\n", INDENT, "", hold->point);
    if (known->meanwhile.text)
        say_remark(page, "  meanwhile, ", &known->meanwhile);
}

static void say_stall(struct page *page) {
    const struct story *story = &page->dossier->story;
    const struct story_hold *longest = &story->holds[0];
    char time[UNITS_TEXT_SIZE];
    for (size_t i = 0; i < story->hold_count; i++)
        if (story->holds[i].decision->min_ns > longest->decision->min_ns)
            longest = &story->holds[i];
    if (longest->decision->min_ns >= LONG_STALL_NS)
        SAY(page,
            "\nThat is a long stall: %s stands still for %s, while others sleep or wait for\n"
            "a timer. Expect it on a loaded machine, and look for a sleep or a timeout.\n",
            longest->thread, units_describe_time(longest->decision->min_ns, time));
}

static void say_holds(struct page *page) {
    const struct dossier *dossier = page->dossier;
    size_t count = dossier->story.hold_count;
    if (count == 0)
        return;
    SAY(page, "\nIt takes %zu hold%s", count, plural(count));
    if (count < dossier->result->holds_before_narrowing)
        SAY(page, ", narrowed from %zu", dossier->result->holds_before_narrowing);
    SAY(page, ":\n");
    for (size_t i = 0; i < count && i < SHOWN_HOLDS; i++)
        say_hold(page, &dossier->story.holds[i], &dossier->holds[i]);
    if (count > SHOWN_HOLDS)
        SAY(page, "  and %zu more, which --json lists\n", count - SHOWN_HOLDS);
    say_stall(page);
}

static void say_cause(struct page *page, const struct trial *trial) {
    AUTO_FREE char *flag = cause_flag(trial);
    AUTO_FREE char *meaning = cause_describe(trial);
    SAY(page, "\nIt takes only %s: %s.\n", flag, meaning);
}

static void say_difference(struct page *page) {
    const struct dossier *dossier = page->dossier;
    bool held = dossier->result->different.cause == CAUSE_SCHEDULE;
    const char *labels[] = {"unperturbed  ", held ? "with holds   " : "varied       "};
    const struct run_record *runs[] = {dossier->unperturbed, dossier->different};
    SAY(page, " %s\n",
        dossier->result->end == SEARCH_STOPPED ? "The search was stopped before replaying it."
                                               : "Both of these replay exactly.");
    for (size_t i = 0; i < ARRAY_LENGTH(runs); i++) {
        AUTO_FREE char *line = summary_line(runs[i]);
        SAY(page, "  %s%s\n", labels[i], line);
    }
    if (dossier->failing != dossier->different)
        SAY(page, "It is the unperturbed run that fails.\n");
    else if (!dossier->passing)
        SAY(page, "Both fail, but not alike. The second has: %s\n", dossier->verdict->title);
    if (held)
        say_holds(page);
    else
        say_cause(page, &dossier->result->different);
    if (!dossier->parting[0].text && !dossier->parting[1].text)
        return;
    SAY(page, "\nWhere they part:\n");
    for (size_t i = 0; i < ARRAY_LENGTH(runs); i++)
        say_remark(page, labels[i], &dossier->parting[i]);
}

static void say_illegal_instructions(struct page *page, const struct illegal_list *list) {
    if (list->count)
        SAY(page, "\nBut a process died of an illegal instruction:\n");
    for (size_t i = 0; i < list->count; i++) {
        SAY(page, "  %s\n", list->items[i].text);
        if (list->items[i].advice)
            SAY(page, "  %s\n", list->items[i].advice);
    }
}

static void say_failure(struct page *page) {
    const struct dossier *dossier = page->dossier;
    if (!dossier->failing) /* or else they are among its faults */
        say_illegal_instructions(page, &dossier->illegal);
    if (dossier->fault_count)
        SAY(page, "\nHow it fails:\n");
    for (size_t i = 0; i < dossier->fault_count; i++)
        say_remark(page, "", &dossier->faults[i]);
    if (json_array_size(dossier->differences))
        SAY(page, "\nThe files that differ:\n");
    build_describe_differences(&page->text, dossier->differences);
    if (dossier->output.count)
        SAY(page, "\nIts output ends:\n");
    for (size_t i = 0; i < dossier->output.count; i++)
        SAY(page, "  %s\n", dossier->output.items[i]);
    if (dossier->different && dossier->result->different.timeout_ns)
        SAY(page, "\nIt was given that timeout for doing far more work than the unperturbed run. "
                  "If it is only slow,\ngive a --timeout of your own.\n");
}

static void say_counts(struct page *page) {
    const struct dossier *dossier = page->dossier;
    const struct verdict_counts *verdicts = &dossier->result->verdicts;
    AUTO_FREE const char **sites = memory_new(verdicts->group_count, sizeof *sites);
    for (size_t i = 0; i < dossier->group_site_count; i++)
        sites[i] = dossier->group_sites[i].text;
    if (dossier->counts_groups)
        check_counts_say_groups(&page->text, verdicts, sites);
    check_counts_say_observations(&page->text, verdicts);
}

char *check_text(const struct dossier *dossier, const struct arguments *arguments, bool counts) {
    struct page page = {.dossier = dossier, .stacks = arguments_has(arguments, "where")};
    AUTO_FREE char *headline = check_headline(dossier);
    SAY(&page, "%s", headline);
    if (dossier->different)
        say_difference(&page);
    else
        SAY(&page, "\n");
    say_failure(&page);
    if (counts)
        say_counts(&page);
    if (dossier->result->unperturbed_verdict.untested)
        SAY(&page, "\n%s\nTo search all the same, add --allow-no-tests.\n",
            dossier->result->unperturbed_verdict.untested);
    AUTO_REDACTION struct redaction redaction =
        redaction_make(&dossier->unperturbed->spec, arguments);
    redact_buffer(&redaction, &page.text);
    if (dossier_found(dossier))
        check_repeat(&page.text, dossier->failing, dossier->unperturbed, arguments);
    return (char *)page.text.data;
}
