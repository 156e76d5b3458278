#include "cli/check_files.h"

#include "cli/check_text.h"
#include "store/names.h"

#include <inttypes.h>
#include <string.h>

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

static char *command_line(const struct dossier *dossier) {
    const struct string_list *words = &dossier->unperturbed->spec.arguments;
    struct buffer line = {0};
    for (size_t i = 0; i < words->count; i++) {
        buffer_append(&line, " ", i > 0);
        text_quote_for_shell(&line, words->items[i], strlen(words->items[i]));
    }
    return (char *)line.data;
}

struct suite {
    struct buffer cases;
    size_t tests, failures, skipped;
};

struct test_case {
    const char *suite, *name;
    const char *element; /* "failure", "skipped", or NULL if it passed */
    const char *message, *body;
};

static void add_case(struct suite *suite, struct test_case test) {
    struct buffer *out = &suite->cases;
    suite->tests++;
    buffer_format(out, "    <testcase classname=\"");
    add_xml(out, test.suite);
    buffer_format(out, "\" name=\"");
    add_xml(out, test.name);
    if (!test.element) {
        buffer_format(out, "\"/>\n");
        return;
    }
    ++*(strcmp(test.element, "failure") == 0 ? &suite->failures : &suite->skipped);
    buffer_format(out, "\">\n      <%s message=\"", test.element);
    add_xml(out, test.message);
    buffer_format(out, "\">");
    add_xml(out, test.body);
    buffer_format(out, "</%s>\n    </testcase>\n", test.element);
}

static void add_sighting(struct suite *suite, const struct sighting *sighting,
                         const struct census_count *count) {
    char id[DIGEST_HEX_SIZE];
    if (sighting->kind == SIGHTING_SOMETIMES) {
        add_case(suite, (struct test_case){"sometimes", sighting->name,
                                           sighting->satisfied ? NULL : "skipped",
                                           "no run satisfied it", ""});
        return;
    }
    AUTO_FREE char *body =
        memory_format("It failed in %" PRIu64 " of %" PRIu64 " runs. To see the first again:\n"
                      "  rewind replay %s\n",
                      count->failures, count->runs, names_shorten(&count->first_failure, id));
    add_case(suite,
             (struct test_case){*sighting->suite ? sighting->suite : "tests", sighting->name,
                                sighting->failure ? "failure" : NULL, sighting->failure, body});
}

void check_format_junit(struct buffer *out, const struct dossier *dossier, const char *text) {
    const struct census *census = &dossier->result->census;
    struct suite suite = {0};
    AUTO_FREE char *command = command_line(dossier);
    AUTO_FREE char *headline = check_headline(dossier);
    const char *unfinished = dossier->result->end == SEARCH_STOPPED ? "skipped" : NULL;
    add_case(&suite,
             (struct test_case){"rewind.check", command, dossier->failing ? "failure" : unfinished,
                                dossier->failing ? dossier->verdict->title : headline, text});
    for (size_t i = 0; i < census->seen.sighting_count; i++)
        add_sighting(&suite, &census->seen.sightings[i], &census->counts[i]);
    AUTO_FREE char *counts =
        memory_format("tests=\"%zu\" failures=\"%zu\" errors=\"0\"", suite.tests, suite.failures);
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

void check_format_summary(struct buffer *out, const struct dossier *dossier, const char *text) {
    const struct census *census = &dossier->result->census;
    AUTO_FREE char *command = command_line(dossier);
    AUTO_FREE char *headline = check_headline(dossier);
    const char *word = dossier->result->end == SEARCH_STOPPED ? "stopped" : "passed";
    buffer_format(out, "## rewind check: %s\n", dossier->failing ? "failed" : word);
    add_block(out, command);
    buffer_format(out, "\n%s\n\n| Runs | First | Outcome |\n|---:|---|---|\n", headline);
    for (size_t i = 0; i < census->group_count && i < SHOWN_GROUPS; i++) {
        char id[DIGEST_HEX_SIZE];
        buffer_format(out, "| %" PRIu64 " | `%s` | ", census->groups[i].count,
                      names_shorten(&census->groups[i].first, id));
        add_cell(out, census->groups[i].title);
        buffer_format(out, " |\n");
    }
    const char *rest = text + strlen(headline);
    rest += strspn(rest, " \n");
    if (*rest)
        add_block(out, rest);
}
