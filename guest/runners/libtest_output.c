#include "libtest_output.h"

#include "json_text.h"
#include "launch.h"
#include "words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A place in the standard library or a dependency is of no use. */
static void take_place(struct failure *failure, const char *text) {
    if (!text_after(text, "/rustc/") && !text_after(text, "library/") &&
        !strstr(text, "/registry/src/") && !strstr(text, "/rustlib/src/"))
        failure_take_place(failure, text);
}

/* The first panic is kept, since others tend to follow from it. Before that, anything is. Rust 1.73
 * changed "panicked at 'MESSAGE', PLACE" to "panicked at PLACE:" with the message below. */
static void take_printed(struct failure *failure, bool *is_in_panic, const char *line) {
    const char *panic = text_after(line, "thread '") ? strstr(line, " panicked at ") : NULL;
    if (*failure->place && (panic || !*is_in_panic)) {
        *is_in_panic = false;
        return;
    }
    if (text_after(line, "note: run with `RUST_BACKTRACE") ||
        text_after(line, "stack backtrace:")) {
        *is_in_panic = false;
        return;
    }
    if (panic) {
        *is_in_panic = true;
        *failure->message = '\0';
        line = panic + strlen(" panicked at ");
        if (*line != '\'') {
            take_place(failure, line);
            return;
        }
        line++;
    }
    const char *end = NULL;
    for (const char *at = line; *is_in_panic && (at = strstr(at, "', ")); at++)
        end = !*failure->place && place_length(at + strlen("', ")) ? at : end;
    char *text = launch_format("%.*s", (int)(end ? (size_t)(end - line) : strlen(line)), line);
    failure_add_line(failure, text);
    free(text);
    if (end) {
        take_place(failure, end + strlen("', "));
        *is_in_panic = false;
    }
}

static void print(const struct libtest_output *output, char *text) {
    output->print(output->context, text);
    free(text);
}

static void end_failed_test(struct libtest_output *output, const char *name, const char *event) {
    char *captured = json_find_string(event, "stdout");
    char *reason = json_find_string(event, "message");
    print(output, launch_format("test %s ... FAILED\n%s%s%s", name, captured ?: "", reason ?: "",
                                reason ? "\n" : ""));
    struct failure failure = captured ? (struct failure){0} : output->uncaptured;
    bool is_in_panic = false;
    for (char *rest = captured; rest;)
        take_printed(&failure, &is_in_panic, strsep(&rest, "\n"));
    for (char *rest = reason; rest;)
        failure_add_line(&failure, strsep(&rest, "\n"));
    tracker_end(output->tracker, name, "fail", &failure);
    free(captured);
    free(reason);
}

static void take_test_event(struct libtest_output *output, const char *kind, const char *event) {
    char *name = json_find_string(event, "name");
    for (char *blank = name; blank && (blank = strpbrk(blank, "\t\n"));)
        *blank = ' ';
    bool has_passed = strcmp(kind, "ok") == 0;
    if (!name || !*name) {
        print(output, launch_format("%s\n", event));
    } else if (strcmp(kind, "started") == 0) {
        libtest_output_finish(output, &(struct failure){0});
        tracker_begin(output->tracker, name, "", "parallel");
    } else if (strcmp(kind, "failed") == 0) {
        end_failed_test(output, name, event);
    } else if (has_passed || strcmp(kind, "ignored") == 0) {
        char *captured = json_find_string(event, "stdout"); /* under --show-output */
        print(output, launch_format("test %s ... %s\n%s", name, kind, captured ?: ""));
        tracker_end(output->tracker, name, has_passed ? "pass" : "skip", NULL);
        free(captured);
    }
    free(name);
}

static unsigned long count_of(const char *event, const char *key) {
    const char *found = strstr(event, key);
    return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

static void take_suite_event(struct libtest_output *output, const char *kind, const char *event) {
    if (strcmp(kind, "started") == 0) {
        unsigned long count = count_of(event, "\"test_count\":");
        output->has_started = true;
        print(output, launch_format("\nrunning %lu test%s\n", count, count == 1 ? "" : "s"));
        return;
    }
    output->tracker->is_complete = true;
    print(output,
          launch_format("\ntest result: %s. %lu passed; %lu failed; %lu ignored; %lu measured; "
                        "%lu filtered out\n\n",
                        strcmp(kind, "ok") == 0 ? "ok" : "FAILED", count_of(event, "\"passed\":"),
                        count_of(event, "\"failed\":"), count_of(event, "\"ignored\":"),
                        count_of(event, "\"measured\":"), count_of(event, "\"filtered_out\":")));
}

void libtest_output_take_line(struct libtest_output *output, const char *line, bool is_error) {
    if (is_error) {
        take_printed(&output->uncaptured, &output->is_in_panic, line);
        return;
    }
    /* It may follow output that had no line break. */
    const char *test = strstr(line, "{ \"type\": \"test\", ");
    const char *event = test ?: strstr(line, "{ \"type\": \"suite\", ");
    char *kind = event ? json_find_string(event, "event") : NULL;
    if (!kind || event > line)
        print(output,
              launch_format("%.*s\n", (int)(kind ? (size_t)(event - line) : strlen(line)), line));
    if (kind && test)
        take_test_event(output, kind, event);
    else if (kind)
        take_suite_event(output, kind, event);
    free(kind);
}

void libtest_output_finish(struct libtest_output *output, struct failure *out) {
    *out = output->uncaptured;
    *output->uncaptured.message = *output->uncaptured.place = '\0';
    output->is_in_panic = false;
}
