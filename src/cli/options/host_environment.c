#include "cli/options/host_environment.h"

#include "cli/print.h"
#include "share/secrets.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These describe things that the guest does not have, and would give a run another id in each
 * window. */
static const char session_variables[] =
    /* The terminal, and what manages it. */
    "TERM COLORTERM COLORFGBG COLUMNS LINES TERMCAP TERM_PROGRAM TERM_PROGRAM_VERSION "
    "TERM_SESSION_ID TERMINAL_EMULATOR TERMINATOR_* LC_TERMINAL LC_TERMINAL_VERSION GPG_TTY "
    "WINDOW WINDOWID WINDOWPATH STY TMUX TMUX_PANE ZELLIJ ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME "
    "VTE_VERSION GNOME_TERMINAL_* KONSOLE_* KITTY_* ALACRITTY_* WEZTERM_* GHOSTTY_* ITERM_* "
    "TILIX_ID XTERM_* WT_SESSION WT_PROFILE_ID VSCODE_* INSIDE_EMACS NVIM "
    /* The shell. */
    "_ SHLVL PWD OLDPWD PS1 PS2 PROMPT_COMMAND SHELL_SESSION_ID STARSHIP_SESSION_KEY ATUIN_SESSION "
    "ATUIN_HISTORY_ID DIRENV_DIFF DIRENV_WATCHES MAKE_TERMOUT MAKE_TERMERR "
    /* The login and its desktop. */
    "SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY MOTD_SHOWN HOSTNAME "
    "SUDO_COMMAND XDG_SESSION_* XDG_SEAT XDG_SEAT_PATH XDG_VTNR XDG_ACTIVATION_TOKEN "
    "DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY XAUTHORITY SESSION_MANAGER "
    "DESKTOP_STARTUP_ID SWAYSOCK I3SOCK HYPRLAND_INSTANCE_SIGNATURE GIO_LAUNCHED_DESKTOP_FILE* "
    "GPG_AGENT_INFO INVOCATION_ID JOURNAL_STREAM MANAGERPID SYSTEMD_EXEC_PID WSL_INTEROP "
    /* Where runs are kept. */
    "REWIND_HOME";

static char *name_of(const char *assignment) {
    return memory_format("%.*s", (int)strcspn(assignment, "="), assignment);
}

static bool is_for_the_command(const char *assignment) {
    AUTO_FREE char *name = name_of(assignment);
    AUTO_FREE char *patterns = memory_copy_string(session_variables);
    for (char *rest = patterns; rest;)
        if (fnmatch(strsep(&rest, " "), name, 0) == 0)
            return false;
    return *name && strchr(assignment, '=');
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A make that starts Rewind offers its job slots through descriptors or a pipe that the guest
 * lacks. The caller frees the result. */
static char *without_jobserver(const char *assignment) {
    char *copy = memory_copy_string(assignment);
    AUTO_FREE char *name = name_of(assignment);
    if (strcmp(name, "MAKEFLAGS") != 0 && strcmp(name, "MFLAGS") != 0)
        return copy;
    for (char *option; (option = strstr(copy, " --jobserver-"));) {
        const char *rest = strchrnul(option + 1, ' ');
        memmove(option, rest, strlen(rest) + 1);
    }
    return copy;
}

/* A shell sets PWD itself. Given one, it would test that with stat(), and so make the directory's
 * date an input of a run that has no use for it. */
static void set_directory(struct run_spec *spec) {
    const char *program = spec->arguments.count ? basename(spec->arguments.items[0]) : "";
    AUTO_FREE char *assignment = memory_format("PWD=%s", spec->directory);
    if (strcmp(program, "sh") != 0 && strcmp(program, "bash") != 0)
        spec_set_variable(spec, assignment);
}

void host_environment_pass(struct run_spec *spec) {
    for (char **entry = environ; *entry; entry++) {
        /* This comes first, since --jobserver-auth=fifo:PATH looks like a password. */
        AUTO_FREE char *assignment = without_jobserver(*entry);
        if (is_for_the_command(assignment) && !secrets_in_variable(assignment))
            spec_set_variable(spec, assignment);
    }
    set_directory(spec);
    /* Shells differ in their order. */
    qsort((void *)spec->environment.items, spec->environment.count, sizeof(char *),
          compare_strings);
}

void host_environment_note_secrets(const struct run_spec *spec) {
    AUTO_BUFFER struct buffer names = {0};
    for (char **assignment = environ; *assignment; assignment++) {
        AUTO_FREE char *name = name_of(*assignment);
        if (is_for_the_command(*assignment) && !spec_variable(spec, name))
            buffer_format(&names, "%s%s", names.size ? ", " : "", name);
    }
    if (names.size)
        print_note("withheld as likely secrets: %s; pass one with --env NAME",
                   (const char *)names.data);
}
