#include "run/snapshot/branch.h"

#include "trace/build.h"
#include "trace/writer.h"

#include <inttypes.h>
#include <regex.h>
#include <string.h>

/* Less than this is executed again faster than a keyframe is stored. */
#define KEYFRAME_WORTHY_INSTRUCTIONS 100000000ULL

enum { MAX_LINE = 1 << 16 };

struct watcher {
    struct runner *runner;
    struct trace_writer *writer;
    const struct branch_choice *choice;
    bool awaits_helpers, awaits_line, awaits_phase, has_pattern;
    struct buffer phases; /* the names of those that have begun */
    regex_t pattern;
    struct buffer lines[2]; /* the unfinished one of each stream */
};

static void watcher_free(struct watcher *watcher) {
    trace_writer_destroy(watcher->writer);
    buffer_free(&watcher->phases);
    if (watcher->has_pattern)
        regfree(&watcher->pattern);
    for (size_t i = 0; i < ARRAY_LENGTH(watcher->lines); i++)
        buffer_free(&watcher->lines[i]);
}

static bool compile(struct watcher *watcher, const char *pattern, struct error *err) {
    char why[ERROR_TEXT_SIZE];
    int error = pattern ? regcomp(&watcher->pattern, pattern, REG_EXTENDED | REG_NOSUB) : 0;
    watcher->has_pattern = watcher->awaits_line = pattern && !error;
    if (!error)
        return true;
    regerror(error, &watcher->pattern, why, sizeof why);
    return error_set(err, "'%s' is not an extended regular expression: %s", pattern, why);
}

bool branch_check_choice(const struct branch_choice *choice, struct error *err) {
    CLEANUP(watcher_free) struct watcher watcher = {0};
    return compile(&watcher, choice->log, err);
}

static bool has_helpers(const struct run_spec *spec) {
    for (size_t kind = 0; kind < ABI_HELPER_KINDS; kind++)
        if (spec->helpers[kind].count)
            return true;
    return false;
}

bool branch_is_needed(const struct run_spec *spec, const struct branch_choice *choice) {
    return choice->has_position || choice->log || choice->phase || choice->prefers_tests ||
           has_helpers(spec) || spec->forks.count;
}

static bool matches(const struct watcher *watcher, const struct buffer *line, bool whole) {
    regmatch_t range = {0, (regoff_t)line->size};
    if (whole && line->size && line->data[line->size - 1] == '\r')
        range.rm_eo--;
    return regexec(&watcher->pattern, line->size ? (const char *)line->data : "", 0, &range,
                   REG_STARTEND | (whole ? 0 : REG_NOTEOL)) == 0;
}

/* A test runner may print a test's name, and end the line only when the test is over. */
static bool shows_line(struct watcher *watcher, const struct event *event) {
    struct buffer *line = &watcher->lines[event->values[0] == EVENT_STANDARD_ERROR];
    for (const uint8_t *at = event->data, *end = at + event->size; at < end;) {
        const uint8_t *newline = memchr(at, '\n', (size_t)(end - at));
        buffer_append(line, at, (size_t)((newline ? newline : end) - at));
        if (matches(watcher, line, newline))
            return true;
        if (newline || line->size > MAX_LINE)
            buffer_truncate(line, 0);
        at = newline ? newline + 1 : end;
    }
    return false;
}

static bool begins_phase(struct watcher *watcher, const struct event *event) {
    const char *wanted = watcher->choice->phase;
    buffer_format(&watcher->phases, " %.*s", (int)event->size, event->data);
    return wanted ? build_phase_is(event->data, event->size, wanted)
                  : build_phase_runs_tests(event->data, event->size);
}

static bool is_waiting(const struct watcher *watcher) {
    return watcher->awaits_helpers || watcher->awaits_line || watcher->awaits_phase;
}

static bool watch(void *context, const struct event *event, struct error *err) {
    struct watcher *watcher = context;
    bool was_waiting = is_waiting(watcher);
    if (event->kind == EVENT_MARK && event->pid == 0 && event->size == strlen(ABI_MARK_PREPARED) &&
        memcmp(event->data, ABI_MARK_PREPARED, event->size) == 0)
        watcher->awaits_helpers = false;
    if (watcher->awaits_line && event->kind == EVENT_OUTPUT && shows_line(watcher, event))
        watcher->awaits_line = false;
    if (watcher->awaits_phase && event->kind == EVENT_PHASE && begins_phase(watcher, event))
        watcher->awaits_phase = false;
    if (was_waiting && !is_waiting(watcher))
        runner_pause(watcher->runner);
    return trace_writer_add(watcher->writer, event, err);
}

static bool advance_to_position(struct runner *runner, const struct run_request *request,
                                struct position position, struct machine_result *result,
                                struct error *err) {
    struct run_limit limit = {position.step, ENGINE_NO_LIMIT};
    if (!runner_advance(runner, request, limit, result, err))
        return false;
    struct machine_position at = machine_position(runner_machine(runner));
    if (at.step != position.step)
        return true;
    limit = (struct run_limit){ENGINE_NO_LIMIT, at.instructions - at.after_step};
    if (__builtin_add_overflow(limit.instructions, position.instructions, &limit.instructions))
        limit.instructions = ENGINE_NO_LIMIT;
    return runner_advance(runner, request, limit, result, err);
}

static bool advance(struct watcher *watcher, const struct run_spec *spec,
                    const struct branch_choice *choice, struct machine_result *result,
                    struct error *err) {
    struct runner *runner = watcher->runner;
    struct run_request request = {.spec = spec, .sink = {watch, watcher}};
    struct run_limit limit = {ENGINE_NO_LIMIT, ENGINE_NO_LIMIT};
    if (!runner_rewind(runner, &request, err) ||
        (is_waiting(watcher) && !runner_advance(runner, &request, limit, result, err)))
        return false;
    if (choice->has_position)
        return position_check_fork(choice->position, spec, err) &&
               advance_to_position(runner, &request, choice->position, result, err);
    limit.instructions = spec->forks.count ? forks_shared(&spec->forks, spec->forks.count - 1) : 0;
    return runner_advance(runner, &request, limit, result, err);
}

static bool explain_end(const struct watcher *watcher, const struct branch_choice *choice,
                        const struct machine_result *result, struct error *err) {
    char outcome[OUTCOME_TEXT_SIZE];
    outcome_format(result->outcome, outcome);
    if (watcher->awaits_phase) {
        error_set(err, "the builder ended with %s, and began no phase '%s'", outcome,
                  choice->phase);
        return watcher->phases.size
                   ? error_hint(err, "its phases were:%s", (const char *)watcher->phases.data)
                   : error_hint(err, "this builder announces no phases; use --from-log to name a "
                                     "line of its output instead");
    }
    if (watcher->awaits_line)
        error_set(err, "no line of the output matches '%s'; the command ended with %s", choice->log,
                  outcome);
    else
        error_set(err, "there is nothing left to vary from there: the run ends at step %" PRIu64,
                  result->steps);
    return error_hint(err, "to see its lines and their steps, record it with `rewind run` and use "
                           "`rewind log last --steps`");
}

static void take_keyframe(struct branch *branch, struct runner *runner) {
    const struct run_context *context = runner_context(runner);
    if (!branch->ended && branch->at.instructions >= KEYFRAME_WORTHY_INSTRUCTIONS)
        branch->keyframer = keyframer_create(context->store, context->keyframe_interval_ns);
    if (branch->keyframer)
        keyframer_take_last(branch->keyframer, runner_machine(runner));
}

// NOLINTNEXTLINE(misc-no-recursion): once, for a builder that turns out to have no tests
bool branch_make(struct branch *out, struct runner *runner, const struct run_spec *spec,
                 const struct branch_choice *choice, struct error *err) {
    const struct store *store = runner_context(runner)->store;
    *out = (struct branch){0};
    CLEANUP(pending_file_discard) struct pending_file file = {0};
    if (!store_begin(store, &file, err))
        return false;
    AUTO_FREE char *name = memory_format("the run's events to %s", store_home(store));
    CLEANUP(watcher_free)
    struct watcher watcher = {runner, trace_writer_create(file.fd, name), choice,
                              .awaits_helpers = has_helpers(spec),
                              .awaits_phase = choice->phase || choice->prefers_tests};
    struct machine_result result;
    if (!compile(&watcher, choice->log, err) || !advance(&watcher, spec, choice, &result, err))
        return false;
    out->ended = result.stop == MACHINE_ENDED;
    if (out->ended && choice->prefers_tests)
        return branch_make(out, runner, spec, &(struct branch_choice){0}, err);
    if (out->ended && !watcher.awaits_helpers && !result.not_started)
        return explain_end(&watcher, choice, &result, err);

    struct machine *machine = runner_machine(runner);
    out->at = machine_position(machine);
    out->virtual_ns = result.virtual_ns;
    machine_decisions(machine, &out->holds);
    take_keyframe(out, runner);
    machine_save(machine, &out->snapshot);
    return trace_writer_finish(watcher.writer, &out->events, err) &&
           store_commit(store, &file, STORE_BLOBS, &out->events, true, err);
}

void branch_free(struct branch *branch) {
    keyframer_destroy(branch->keyframer);
    buffer_free(&branch->snapshot);
    *branch = (struct branch){0};
}
