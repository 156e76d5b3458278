#include "cli/check_files.h"

#include "base/file.h"
#include "base/units.h"
#include "store/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHOWN_GROUPS = 50, SHORTEST_FENCE = 3 };

/* XML cannot hold most control characters, nor U+FFFE and U+FFFF, even as references. */
static void add_xml(struct buffer *out, const char *text) {
    static const char special[] = "&<>\"\n\t";
    static const char *const spellings[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#10;", "&#9;"};
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = text_character_size((const uint8_t *)text, left);
        if (strchr(special, *text)) {
            buffer_format(out, "%s", spellings[strchr(special, *text) - special]);
        } else if (size == 0 || (uint8_t)*text < ' ' || strncmp(text, "\xef\xbf\xbe", 3) == 0 ||
                   strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            buffer_format(out, "\\x%02x", (uint8_t)*text);
            size = 1;
        } else {
            buffer_append(out, text, size);
        }
    }
}

static char *command_line(const struct check_account *account) {
    CLEANUP(string_list_free)
    struct string_list clean = redact_list(account->redaction, account->command);
    const struct string_list *words = &clean;
    struct buffer line = {0};
    buffer_extend(&line, 0);
    for (size_t i = 0; i < words->count; i++) {
        buffer_append(&line, " ", i > 0);
        text_quote_for_shell(&line, words->items[i], strlen(words->items[i]));
    }
    return (char *)line.data;
}

struct suite {
    const struct redaction *redaction;
    struct buffer cases;
    size_t tests, failures, skipped;
};

struct test_case {
    const char *suite, *name;
    const char *element; /* "failure", "skipped", or NULL if it passed */
    const char *message, *body;
    uint64_t ns;
};

/* Reporters want it on every element, and Jenkins's schema allows three decimals. */
static void add_time(struct buffer *out, uint64_t ns) {
    buffer_format(out, " time=\"%.3f\"", (double)ns / NS_PER_SECOND);
}

static void add_attribute(struct suite *suite, const char *text) {
    AUTO_FREE char *clean = redact_text(suite->redaction, text);
    add_xml(&suite->cases, clean);
}

static void add_case(struct suite *suite, struct test_case test) {
    struct buffer *out = &suite->cases;
    suite->tests++;
    buffer_format(out, "    <testcase classname=\"");
    add_attribute(suite, test.suite);
    buffer_format(out, "\" name=\"");
    add_attribute(suite, test.name);
    buffer_format(out, "\"");
    add_time(out, test.ns);
    if (!test.element) {
        buffer_format(out, "/>\n");
        return;
    }
    ++*(strcmp(test.element, "failure") == 0 ? &suite->failures : &suite->skipped);
    buffer_format(out, ">\n      <%s message=\"", test.element);
    add_attribute(suite, test.message);
    buffer_format(out, "\">");
    add_xml(out, test.body);
    buffer_format(out, "</%s>\n    </testcase>\n", test.element);
}

static void add_observation(struct suite *suite, const struct observation *observation,
                            const struct observation_count *count) {
    char id[DIGEST_HEX_SIZE];
    if (observation->kind == OBSERVATION_SOMETIMES) {
        add_case(suite, (struct test_case){"sometimes", observation->name,
                                           observation->satisfied ? NULL : "skipped",
                                           "no run satisfied it", "", 0});
        return;
    }
    if (observation->kind == OBSERVATION_PATTERN) {
        if (!observation->satisfied)
            add_case(suite, (struct test_case){"property", observation->name, "skipped",
                                               "it matched no file in any run", "", 0});
        return;
    }
    AUTO_FREE char *body =
        memory_format("It failed in %" PRIu64 " of %" PRIu64 " runs. To see the first again:\n"
                      "  rewind replay %s\n",
                      count->failures, count->runs, names_shorten(&count->first_failure, id));
    add_case(suite, (struct test_case){*observation->suite ? observation->suite : "tests",
                                       observation->name, observation->failure ? "failure" : NULL,
                                       observation->failure, body, 0});
}

static void format_junit(struct buffer *out, const struct check_account *account) {
    const struct verdict_counts *verdicts = account->verdicts;
    struct suite suite = {.redaction = account->redaction};
    AUTO_FREE char *command = command_line(account);
    const char *unfinished = account->unfinished ? "skipped" : NULL;
    add_case(&suite,
             (struct test_case){"rewind.check", command, account->failure ? "failure" : unfinished,
                                account->failure ?: account->headline, account->text,
                                account->virtual_ns});
    for (size_t i = 0; i < verdicts->seen.observation_count; i++)
        add_observation(&suite, &verdicts->seen.observations[i], &verdicts->counts[i]);
    AUTO_BUFFER struct buffer totals = {0};
    buffer_format(&totals, "tests=\"%zu\" failures=\"%zu\" errors=\"0\"", suite.tests,
                  suite.failures);
    add_time(&totals, account->virtual_ns);
    const char *counts = (const char *)totals.data;
    buffer_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
                  "  <testsuite name=\"rewind check\" %s skipped=\"%zu\">\n%s  </testsuite>\n"
                  "</testsuites>\n",
                  counts, counts, suite.skipped, (const char *)suite.cases.data);
    buffer_free(&suite.cases);
}

/* Backticks that no run of them in the text can end. */
static char *make_fence(const char *text, size_t shortest) {
    size_t length = shortest;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        length = strspn(at, "`") < length ? length : strspn(at, "`") + 1;
    return memset(memory_new(length + 1, 1), '`', length);
}

static void add_block(struct buffer *out, const char *text) {
    AUTO_FREE char *fence = make_fence(text, SHORTEST_FENCE);
    buffer_format(out, "\n%stext\n%s%s%s\n", fence, text,
                  *text && text[strlen(text) - 1] == '\n' ? "" : "\n", fence);
}

/* As code, so that no name in it becomes a link or a mention. Only the table sees the escapes. */
static void add_cell(struct buffer *out, const char *text) {
    AUTO_FREE char *fence = make_fence(text, 1);
    buffer_format(out, "%s ", fence);
    for (const char *at = text; *at; at++) {
        /* Renderers disagree about a backslash before an escaped bar. */
        bool parted = *at == '|' && at > text && at[-1] == '\\';
        buffer_format(out, "%s%s%c", parted ? " " : "", *at == '|' ? "\\" : "", *at);
    }
    buffer_format(out, " %s", fence);
}

static void format_summary(struct buffer *out, const struct check_account *account) {
    const struct verdict_counts *verdicts = account->verdicts;
    AUTO_FREE char *command = command_line(account);
    const char *word = account->unfinished ? "stopped" : "passed";
    buffer_format(out, "## rewind check: %s\n", account->failure ? "failed" : word);
    add_block(out, command);
    buffer_format(out, "\n%s\n\n| Runs | First | Outcome |\n|---:|---|---|\n", account->headline);
    for (size_t i = 0; i < verdicts->group_count && i < SHOWN_GROUPS; i++) {
        char id[DIGEST_HEX_SIZE];
        buffer_format(out, "| %" PRIu64 " | `%s` | ", verdicts->groups[i].count,
                      names_shorten(&verdicts->groups[i].first, id));
        AUTO_FREE char *title = redact_text(account->redaction, verdicts->groups[i].title);
        add_cell(out, title);
        buffer_format(out, " |\n");
    }
    const char *rest = account->text + strlen(account->headline);
    rest += strspn(rest, " \n");
    if (*rest)
        add_block(out, rest);
}

static bool prepare_report(const struct arguments *arguments, const char *option,
                           struct error *err) {
    const char *path = arguments_value(arguments, option);
    struct stat facts;
    if (!path)
        return true;
    bool exists = stat(path, &facts) == 0;
    if (!*path || (exists && S_ISDIR(facts.st_mode)))
        return error_set(err, "--%s needs the name of a file, which '%s' is not", option, path);
    AUTO_FREE char *copy = memory_copy_string(path);
    const char *folder = dirname(copy);
    return (exists || file_make_directories(folder, err)) &&
           (access(exists ? path : folder, W_OK) == 0 || error_errno(err, "cannot write %s", path));
}

bool check_files_prepare(const struct arguments *arguments, struct error *err) {
    return prepare_report(arguments, "junit", err) && prepare_report(arguments, "summary", err);
}

/* Written in place, since it may be a pipe, or a file that a CI system has mounted. */
static bool write_report(const char *path,
                         void format(struct buffer *, const struct check_account *),
                         const struct check_account *account, struct error *err) {
    if (!path)
        return true;
    AUTO_BUFFER struct buffer contents = {0};
    format(&contents, account);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    return (fd >= 0 || error_errno(err, "cannot write %s", path)) &&
           file_write_fd(fd, path, contents.data, contents.size, err);
}

bool check_files_write(const struct check_account *account, const struct arguments *arguments,
                       struct error *err) {
    return write_report(arguments_value(arguments, "junit"), format_junit, account, err) &&
           write_report(arguments_value(arguments, "summary"), format_summary, account, err);
}
