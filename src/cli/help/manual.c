#include "cli/help/manual.h"

#include "cli/help/help.h"

#include <ctype.h>
#include <string.h>

struct entry {
    const char *term, *text;
};

static const struct entry operands[] = {
    {"RUN", "A recorded run: `last`, an id as `rewind ls` shows it, or a unique prefix of an id."},
    {"STEP", "A moment in a run: a step number such as `1200`, `end`, or `failure`. `1200+50` "
             "means 50 instructions after step 1200."},
    {"SIZE", "A size such as `512M` or `1.5GiB`. The units are powers of 1,024."},
    {"TIME", "A length of time such as `250ms`, `10m` or `1h30m`. A bare number means seconds."},
    {0},
};

static const struct entry statuses[] = {
    {"1", "`check` found a run that ends differently, or `replay` differed from the recording."},
    {"2", "Every run of `check` failed in the same way, or no test ran."},
    {"124", "The run ended in a deadlock or a timeout, or `--wall-timeout` passed."},
    {"125", "Rewind itself failed, or refused the command line. Otherwise `run` exits with the "
            "status of the command that it ran."},
    {0},
};

static const struct entry variables[] = {
    {"REWIND_HOME", "The home, which is the directory where runs are kept. Default: "
                    "`$XDG_DATA_HOME/rewind`, or `~/.local/share/rewind`."},
    {"REWIND_CACHE_SIZE", "How much disk space keyframes and other caches may take. Default: 1G."},
    {"REWIND_KERNEL_SYMBOLS",
     "The path of the guest kernel's debug file, if it is not installed with Rewind."},
    {"DEBUGINFOD_URLS", "The servers to ask for debug information and sources."},
    {"NO_COLOR", "If this is set, Rewind prints no colour."},
    {0},
};

/* Left alone, roff would set these as typographic marks, which no shell accepts when pasted. */
static void print_character(char c, FILE *out) {
    static const char *const escapes[] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    size_t index = (unsigned char)c;
    if (index < ARRAY_LENGTH(escapes) && escapes[index])
        fputs(escapes[index], out);
    else
        fputc(c, out);
}

/* "\&" keeps a line that starts with a dot from being taken for a request. */
static void print_literal(const char *text, FILE *out) {
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start && *text == '.')
            fputs("\\&", out);
        print_character(*text, out);
    }
}

/* Text in which `this` is bold, and a newline starts another paragraph. */
static void print_prose(const char *text, FILE *out) {
    bool bold = false;
    if (*text == '.')
        fputs("\\&", out);
    for (; *text; text++) {
        bold ^= *text == '`';
        if (*text == '`')
            fputs(bold ? "\\fB" : "\\fR", out);
        else if (*text == '\n')
            fputs("\n.PP\n", out);
        else
            print_character(*text, out);
    }
    fputs(bold ? "\\fR\n" : "\n", out);
}

static void print_in_font(char font, const char *text, FILE *out) {
    fprintf(out, "\\f%c", font);
    print_literal(text, out);
    fputs("\\fR", out);
}

static void print_head(const char *name, const char *summary, FILE *out) {
    fputs(".TH ", out);
    for (const char *c = name; *c; c++)
        fputc(toupper((unsigned char)*c), out);
    fputs(" 1 \"\" \"Rewind " REWIND_VERSION "\" \"Rewind Manual\"\n.nh\n.ad l\n.SH NAME\n", out);
    print_literal(name, out);
    fputs(" \\- ", out);
    print_prose(summary, out);
}

static void print_entries(const char *title, const struct entry *entries, FILE *out) {
    fprintf(out, ".SH %s\n", title);
    for (const struct entry *entry = entries; entry->term; entry++) {
        fprintf(out, ".TP\n.B %s\n", entry->term);
        print_prose(entry->text, out);
    }
}

static void print_lines(const char *title, const char *lines, FILE *out) {
    fprintf(out, ".SH %s\n.nf\n", title);
    print_literal(lines, out);
    fputs("\n.fi\n", out);
}

static void print_option(const struct option *option, FILE *out) {
    fputs(".TP\n", out);
    if (option->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
    AUTO_FREE char *name = memory_format("--%s", option->name);
    print_in_font('B', name, out);
    if (option->value) {
        fputc(' ', out);
        print_in_font('I', option->value, out);
    }
    fputc('\n', out);
    print_prose(option->help, out);
}

void manual_print_command(const struct command *command, FILE *out) {
    AUTO_FREE char *name = memory_format("rewind-%s", command->name);
    AUTO_FREE char *usage = help_usage(command, "\n");
    print_head(name, command->summary, out);
    print_lines("SYNOPSIS", usage, out);
    fputs(".SH DESCRIPTION\n", out);
    print_prose(command->description, out);
    if (command->operand && command->operand->help) {
        fputs(".PP\n", out);
        print_prose(command->operand->help, out);
    }
    fputs(".SH OPTIONS\n", out);
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && command->groups[i]; i++) {
        if (i > 0 || strcmp(command->groups[i]->title, "Options") != 0) {
            fputs(".SS ", out);
            print_prose(command->groups[i]->title, out);
        }
        for (const struct option *option = command->groups[i]->options; option->name; option++)
            print_option(option, out);
    }
    print_lines("EXAMPLES", command->examples, out);
    fputs(".SH SEE ALSO\n.BR rewind (1)\n", out);
}

void manual_print_overview(const struct command *const *commands, size_t count, FILE *out) {
    print_head("rewind", "Find and replay the races behind flaky tests", out);
    print_lines("SYNOPSIS",
                "rewind COMMAND [OPTION...]\nrewind [COMMAND] --help\nrewind --version\n"
                "rewind --man [COMMAND]",
                out);
    fputs(".SH DESCRIPTION\n", out);
    print_prose(HELP_ABOUT_REWIND, out);
    fputs(".SH COMMANDS\n", out);
    for (size_t i = 0; i < count; i++) {
        fputs(".TP\n.BR rewind\\-", out);
        print_literal(commands[i]->name, out);
        fputs(" (1)\n", out);
        print_prose(commands[i]->summary, out);
    }
    print_entries("OPERANDS", operands, out);
    print_entries("ENVIRONMENT", variables, out);
    print_entries("EXIT STATUS", statuses, out);
    print_lines("EXAMPLES", HELP_EXAMPLES, out);
    fputs(".SH SEE ALSO\n", out);
    print_prose("The whole manual starts at `share/doc/rewind/README.md`, under the prefix where "
                "Rewind is installed.",
                out);
}
