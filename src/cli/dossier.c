#include "cli/dossier.h"

#include "cli/build.h"
#include "cli/summary.h"
#include "judge/rival.h"
#include "trace/compare.h"
#include "trace/describe.h"
#include "trace/threads.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    TAIL_LINES = 12, /* enough to get past a test runner's summary */
    TAIL_BYTES = 2000,
    MAX_FAULTS = 12,
    MAX_SITED_HOLDS = 64,
    MAX_SITED_GROUPS = 6,
    MAX_RIVALLED_HOLDS = 4,
};

/* One run being looked into. */
struct inquiry {
    struct dossier *dossier;
    struct site_finder finder;
    struct trace *trace;
    struct thread_table table;
};

static void inquiry_free(struct inquiry *inquiry) {
    site_finder_free(&inquiry->finder);
    trace_close(inquiry->trace);
    thread_table_free(&inquiry->table);
}

static bool learn_thread(void *table, uint64_t index UNUSED, const struct event *event) {
    thread_table_add(table, event);
    return true;
}

static bool inquiry_open(struct inquiry *out, struct dossier *dossier,
                         const struct run_context *context, const struct run_record *record,
                         struct error *err) {
    *out = (struct inquiry){dossier, .finder = {.context = context, .record = record}};
    return !record || (record_open_trace(&out->trace, context->store, record, err) &&
                       trace_visit(out->trace, trace_query_kinds(THREAD_TABLE_KINDS), learn_thread,
                                   &out->table, err));
}

const struct run_record *dossier_choose_run(const struct search_result *result, bool passed) {
    if (result->found && result->different.verdict.passed == passed)
        return &result->different.recording.record;
    return result->unperturbed_verdict.passed == passed ? &result->unperturbed.record : NULL;
}

bool dossier_found(const struct dossier *dossier) {
    return dossier->result->found || dossier->result->unperturbed_verdict.decisive;
}

static void locate(struct inquiry *inquiry, struct remark *remark) {
    if (remark->tid)
        site_find(&remark->site, &inquiry->finder, (struct position){remark->step, 0}, remark->tid);
}

static bool remark_on_event(struct remark *out, struct trace *trace, uint64_t index,
                            struct error *err) {
    const struct event *event = NULL;
    if (index == TRACE_NO_EVENT)
        return true;
    if (!story_tell_event(trace, index, &out->text, err) || !trace_get(trace, index, &event, err))
        return false;
    out->step = event->step;
    out->tid = event->tid;
    return true;
}

static bool find_rival(struct inquiry *inquiry, const struct story_hold *hold,
                       struct dossier_hold *known, struct error *err) {
    struct site_finder *finder = &inquiry->finder;
    struct remark *remark = &known->meanwhile;
    struct rival_question question = {hold->step, hold->tid, known->site.address ?: hold->address};
    struct rival rival;
    struct error ignored; /* as for a site */
    if (!rival_in_memory(&rival, finder->context, finder->record, &question, &ignored) ||
        !rival.tid) {
        if (!rival_in_trace(&rival, inquiry->trace, &question, err) ||
            !remark_on_event(remark, inquiry->trace, rival.event, err))
            return false;
        locate(inquiry, remark);
        return true;
    }
    AUTO_FREE char *step = position_format(rival.position);
    AUTO_FREE char *thread = thread_table_label(&inquiry->table, rival.tid);
    *remark = (struct remark){memory_format("step %s, %s: %s memory that the held thread then %s",
                                            step, thread, rival.writes ? "writes" : "reads",
                                            rival.writes ? "uses" : "writes"),
                              rival.position.step, .tid = rival.tid};
    site_find(&remark->site, finder, rival.position, rival.tid);
    return true;
}

static bool find_holds(struct inquiry *inquiry, struct error *err) {
    struct dossier *dossier = inquiry->dossier;
    const struct story *story = &dossier->story;
    if (!story_read(&dossier->story, inquiry->finder.context->store, dossier->different, err))
        return false;
    dossier->holds = memory_new(story->hold_count, sizeof *dossier->holds);
    for (size_t i = 0; i < story->hold_count && i < MAX_SITED_HOLDS; i++)
        site_find(&dossier->holds[i].site, &inquiry->finder,
                  (struct position){story->holds[i].step, 0}, story->holds[i].tid);
    for (size_t i = 0; i < story->hold_count && story->hold_count <= MAX_RIVALLED_HOLDS; i++)
        if (!find_rival(inquiry, &story->holds[i], &dossier->holds[i], err))
            return false;
    return true;
}

static bool find_parting(struct inquiry *unperturbed, struct inquiry *different,
                         struct error *err) {
    struct remark *parting = different->dossier->parting;
    struct trace_parting at;
    if (!trace_compare(unperturbed->trace, different->trace, &at, err) ||
        !remark_on_event(&parting[0], unperturbed->trace, at.expected, err) ||
        !remark_on_event(&parting[1], different->trace, at.actual, err))
        return false;
    locate(unperturbed, &parting[0]);
    locate(different, &parting[1]);
    return true;
}

/* Takes over the text. */
static void add_fault(struct dossier *dossier, char *text, uint64_t step, uint32_t tid) {
    dossier->faults =
        memory_resize(dossier->faults, ++dossier->fault_count, sizeof *dossier->faults);
    dossier->faults[dossier->fault_count - 1] = (struct remark){text, step, .tid = tid};
}

static void add_finding(struct dossier *dossier, const struct finding *finding) {
    AUTO_FREE char *step = memory_format("step %" PRIu64 ", ", finding->step);
    add_fault(
        dossier,
        memory_format("%s%s: %s", finding->step ? step : "", finding->property, finding->text),
        finding->step, finding->tid);
}

/* The finding that the verdict stands for comes first. */
static void add_findings(struct dossier *dossier) {
    const struct verdict *verdict = dossier->verdict;
    if (verdict->finding)
        add_finding(dossier, verdict->finding);
    for (size_t i = 0; i < verdict->findings.count && dossier->fault_count < MAX_FAULTS; i++)
        if (&verdict->findings.items[i] != verdict->finding)
            add_finding(dossier, &verdict->findings.items[i]);
    if (verdict->findings.count > dossier->fault_count)
        add_fault(dossier,
                  memory_format("and %zu more, which --json lists",
                                verdict->findings.count - dossier->fault_count),
                  0, 0);
}

static bool find_faults(struct inquiry *inquiry, struct error *err) {
    struct dossier *dossier = inquiry->dossier;
    AUTO_STORY struct story story;
    if (!story_read(&story, inquiry->finder.context->store, dossier->failing, err))
        return false;
    add_findings(dossier);
    AUTO_FREE char *explanation = summary_explanation(dossier->failing);
    if (explanation) {
        struct buffer text = {0};
        text_escape(&text, explanation, strlen(explanation));
        add_fault(dossier, (char *)text.data, 0, 0);
    }
    for (size_t i = 0; i < story.ending_count; i++)
        add_fault(dossier, memory_copy_string(story.ending[i].text), story.ending[i].step,
                  story.ending[i].tid);
    for (size_t i = 0; i < dossier->fault_count && i < MAX_FAULTS; i++)
        locate(inquiry, &dossier->faults[i]);
    return true;
}

static bool keep_tail(void *context, uint64_t index UNUSED, const struct event *event) {
    struct buffer *tail = context;
    buffer_append(tail, event->data, event->size);
    if (tail->size > TAIL_BYTES) {
        memmove(tail->data, tail->data + tail->size - TAIL_BYTES, TAIL_BYTES);
        buffer_truncate(tail, TAIL_BYTES);
    }
    return true;
}

static bool find_output(struct inquiry *inquiry, struct error *err) {
    AUTO_BUFFER struct buffer tail = {0};
    if (!trace_visit(inquiry->trace, trace_query_kinds(event_kind_bit(EVENT_OUTPUT)), keep_tail,
                     &tail, err))
        return false;
    size_t end = tail.size - (tail.size && tail.data[tail.size - 1] == '\n');
    size_t start = end;
    for (size_t lines = 1; start > 0 && (tail.data[start - 1] != '\n' || lines++ < TAIL_LINES);)
        start--;
    while (start < end) {
        const uint8_t *newline = memchr(tail.data + start, '\n', end - start);
        size_t length = newline ? (size_t)(newline - tail.data) - start : end - start;
        AUTO_BUFFER struct buffer line = {0};
        text_escape(&line, tail.data + start, length);
        string_list_add(&inquiry->dossier->output, (const char *)line.data);
        start += length + 1;
    }
    return true;
}

/* Only a crash is known by a bare address. */
static bool find_group_sites(struct dossier *dossier, const struct run_context *context,
                             struct error *err) {
    const struct verdict_counts *verdicts = &dossier->result->verdicts;
    dossier->group_sites = memory_new(MAX_SITED_GROUPS, sizeof *dossier->group_sites);
    for (size_t i = 0; i < verdicts->group_count && i < MAX_SITED_GROUPS; i++) {
        AUTO_RECORD struct run_record record = {0};
        AUTO_TRACE struct trace *trace = NULL;
        AUTO_SITE_FINDER struct site_finder finder = {.context = context, .record = &record};
        uint64_t index = TRACE_NO_EVENT;
        const struct event *signal = NULL;
        if (!record_load(&record, context->store, &verdicts->groups[i].first, err) ||
            !record_open_trace(&trace, context->store, &record, err) ||
            !position_of_fatal_signal(trace, &record, &index, err) ||
            (index != TRACE_NO_EVENT && !trace_get(trace, index, &signal, err)))
            return false;
        if (signal)
            site_find(&dossier->group_sites[i], &finder, (struct position){signal->step, 0},
                      signal->tid);
        dossier->group_site_count++;
    }
    return true;
}

/* A search that was stopped has no time left to execute its runs again. */
static bool find_differences(struct dossier *dossier, const struct run_context *context,
                             struct error *err) {
    return !dossier->different || dossier->result->end == SEARCH_STOPPED ||
           build_compare_runs(&dossier->differences, context, dossier->unperturbed,
                              dossier->different, err) ||
           stop_requested(context->stop) || error_wrap(err, "cannot tell how the outputs differ");
}

bool dossier_make(struct dossier *out, const struct run_context *context,
                  const struct search_result *result, bool counted, struct error *err) {
    *out = (struct dossier){
        .result = result,
        .unperturbed = &result->unperturbed.record,
        .different = result->found ? &result->different.recording.record : NULL,
        .passing = dossier_choose_run(result, true),
        .failing = dossier_choose_run(result, false),
        .counts_groups = counted && result->verdicts.group_count > 1,
    };
    if (!illegal_read(&out->illegal, context->store, out->failing ?: out->unperturbed, err))
        return false;
    if (!out->failing)
        return true;
    bool differs = out->failing == out->different;
    out->verdict = differs ? &result->different.verdict : &result->unperturbed_verdict;
    CLEANUP(inquiry_free) struct inquiry unperturbed = {0};
    CLEANUP(inquiry_free) struct inquiry different = {0};
    return inquiry_open(&unperturbed, out, context, out->unperturbed, err) &&
           inquiry_open(&different, out, context, out->different, err) &&
           (!out->different ||
            (find_holds(&different, err) && find_parting(&unperturbed, &different, err))) &&
           (!out->counts_groups || find_group_sites(out, context, err)) &&
           find_differences(out, context, err) &&
           find_faults(differs ? &different : &unperturbed, err) &&
           find_output(differs ? &different : &unperturbed, err);
}

static void remark_free(struct remark *remark) {
    free(remark->text);
    site_free(&remark->site);
}

void dossier_free(struct dossier *dossier) {
    for (size_t i = 0; dossier->holds && i < dossier->story.hold_count; i++) {
        site_free(&dossier->holds[i].site);
        remark_free(&dossier->holds[i].meanwhile);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(dossier->parting); i++)
        remark_free(&dossier->parting[i]);
    for (size_t i = 0; i < dossier->fault_count; i++)
        remark_free(&dossier->faults[i]);
    for (size_t i = 0; i < dossier->group_site_count; i++)
        site_free(&dossier->group_sites[i]);
    free(dossier->group_sites);
    free(dossier->holds);
    free(dossier->faults);
    json_decref(dossier->differences);
    story_free(&dossier->story);
    illegal_free(&dossier->illegal);
    string_list_free(&dossier->output);
    *dossier = (struct dossier){0};
}
