#include "cli/command.h"

#include <string.h>

enum { LINE_WIDTH = 80, HELP_COLUMN = 26 };

static void print_wrapped(const char *text, int indent, FILE *out) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_option(const struct option *option, FILE *out) {
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    fprintf(out, "%*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "");
    print_wrapped(option->help, HELP_COLUMN, out);
}

void command_print_help(const struct command *command, FILE *out) {
    static const char *const operands[] = {
        [OPERANDS_NONE] = "",
        [OPERANDS_RUN] = " RUN",
        [OPERANDS_COMMAND] = " -- COMMAND [ARGUMENT...]",
        [OPERANDS_DASHED_COMMAND] = " -- COMMAND [ARGUMENT...]",
    };
    fprintf(out, "Usage: rewind %s [OPTION...]%s%s%s\n", command->name, operands[command->operands],
            command->more_operands ? " " : "",
            command->more_operands ? command->more_operands : "");
    if (command->operands == OPERANDS_DASHED_COMMAND)
        fprintf(out, "       rewind %s [OPTION...] INSTALLABLE\n", command->name);
    fputc('\n', out);
    print_wrapped(command->description, 0, out);
    if (command->operands == OPERANDS_RUN) {
        fputc('\n', out);
        print_wrapped("RUN is an id, a unique prefix of one, or `last`. The input options of "
                      "`rewind run` are accepted if they agree with it.",
                      0, out);
    }
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && command->groups[i]; i++) {
        fprintf(out, "\n%s:\n", command->groups[i]->title);
        for (const struct option *option = command->groups[i]->options; option->name; option++)
            print_option(option, out);
    }
    fprintf(out, "\nExamples:\n");
    for (const char *line = command->examples; *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}
