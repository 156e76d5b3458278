#include "cli/help/help.h"

#include <string.h>

enum { LINE_WIDTH = 80, HELP_COLUMN = 26 };

/* A newline starts another paragraph. */
static void print_wrapped(const char *text, int indent, FILE *out) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        if (text[length] == '\n') {
            fprintf(out, "\n\n%*s", indent, "");
            column = indent;
        }
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

static void print_option(const struct option *option, FILE *out) {
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s%s%s", option->name, option->value ? " " : "", option->value ?: "");
    if (column >= HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(option->help, HELP_COLUMN, out);
}

static void print_examples(const char *lines, FILE *out) {
    fprintf(out, "\nExamples:\n");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        fprintf(out, "  %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

char *help_usage(const struct command *command, const char *separator) {
    const struct operand *operand = command->operand;
    struct buffer text = {0};
    buffer_format(&text, "rewind %s [OPTION...]", command->name);
    if (operand)
        buffer_format(&text, " %s", operand->usage);
    if (command->more_operands)
        buffer_format(&text, " %s", command->more_operands);
    if (operand && operand->alternative)
        buffer_format(&text, "%srewind %s [OPTION...] %s", separator, command->name,
                      operand->alternative);
    return (char *)text.data;
}

void help_print_overview(const struct command *const *commands, size_t count, FILE *out) {
    print_wrapped(HELP_ABOUT_REWIND, 0, out);
    fprintf(out, "\nUsage: rewind COMMAND [OPTION...]\n\nCommands:\n");
    for (size_t i = 0; i < count; i++)
        fprintf(out, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    print_examples(HELP_EXAMPLES, out);
    fprintf(out, "\n`rewind COMMAND --help` describes a command and its options.\n"
                 "`rewind --version` prints the version.\n"
                 "Runs are kept in the home: $REWIND_HOME, or by default $XDG_DATA_HOME/rewind.\n");
}

void help_print_command(const struct command *command, FILE *out) {
    AUTO_FREE char *usage = help_usage(command, "\n       ");
    fprintf(out, "Usage: %s\n\n", usage);
    print_wrapped(command->description, 0, out);
    if (command->operand && command->operand->help) {
        fputc('\n', out);
        print_wrapped(command->operand->help, 0, out);
    }
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && command->groups[i]; i++) {
        fprintf(out, "\n%s:\n", command->groups[i]->title);
        for (const struct option *option = command->groups[i]->options; option->name; option++)
            print_option(option, out);
    }
    print_examples(command->examples, out);
}
