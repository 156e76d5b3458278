#include "cli/spec/host_defaults.h"

#include "base/u64_map.h"
#include "cli/print.h"
#include "input/host/disk.h"
#include "input/host/view.h"
#include "share/secrets.h"

#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The main one comes first. The caller frees the result. */
static gid_t *own_groups(size_t *count) {
    int others = getgroups(0, NULL);
    gid_t *groups = memory_new(others + 1, sizeof *groups);
    others = getgroups(others, groups + 1);
    groups[0] = getegid();
    *count = 1;
    for (int i = 1; i <= others; i++)
        if (groups[i] != groups[0])
            groups[(*count)++] = groups[i];
    return groups;
}

static void set_user(struct run_spec *spec) {
    size_t count = 0;
    AUTO_FREE gid_t *groups = own_groups(&count);
    struct buffer text = {0};
    buffer_format(&text, "%u:%u:", geteuid(), groups[0]);
    for (size_t i = 1; i < count; i++)
        buffer_format(&text, "%s%u", i > 1 ? "," : "", groups[i]);
    free(spec->user);
    spec->user = (char *)text.data;
}

static void close_file(FILE **file) {
    if (*file)
        fclose(*file);
}

static bool is_local_user(uid_t uid) {
    CLEANUP(close_file) FILE *file = fopen("/etc/passwd", "re");
    for (const struct passwd *entry; file && (entry = fgetpwent(file));)
        if (entry->pw_uid == uid)
            return true;
    return false;
}

static struct u64_map local_groups(void) {
    struct u64_map groups = {0};
    CLEANUP(close_file) FILE *file = fopen("/etc/group", "re");
    for (const struct group *entry; file && (entry = fgetgrent(file));)
        *u64_map_at(&groups, entry->gr_gid) = 1;
    return groups;
}

/* Neither a password's hash nor a group's other members are the run's business. */
static void add_missing_accounts(struct run_spec *spec) {
    bool is_local = is_local_user(geteuid());
    const struct passwd *account = getpwuid(geteuid());
    if (account && !is_local) {
        AUTO_FREE char *line =
            memory_format("%s:x:%u:%u:%s:%s:%s", account->pw_name, account->pw_uid, account->pw_gid,
                          account->pw_gecos, account->pw_dir, account->pw_shell);
        string_list_add(&spec->passwd_lines, line);
    }
    size_t count = 0;
    AUTO_FREE gid_t *groups = own_groups(&count);
    CLEANUP(u64_map_free) struct u64_map local = local_groups();
    for (size_t i = 0; i < count; i++) {
        const struct group *group = u64_map_get(&local, groups[i]) ? NULL : getgrgid(groups[i]);
        if (!group)
            continue;
        AUTO_FREE char *line = memory_format("%s:x:%u:%s", group->gr_name, group->gr_gid,
                                             account ? account->pw_name : "");
        string_list_add(&spec->group_lines, line);
    }
}

bool host_defaults_apply(struct run_spec *spec, struct error *err) {
    char *directory = getcwd(NULL, 0);
    if (!directory) {
        error_errno(err, "cannot tell which directory this is");
        return error_hint(err, "change to one that exists, or give --root");
    }
    free(spec->directory);
    spec->directory = directory;
    set_user(spec);
    add_missing_accounts(spec);
    spec->host = host_view_create(NULL);
    return true;
}

static bool is_on_a_mount(const struct run_spec *spec) {
    for (size_t i = 0; i < spec->mounts.count; i++) {
        size_t length = strlen(spec->mounts.items[i].path);
        if (strncmp(spec->directory, spec->mounts.items[i].path, length) == 0 &&
            strchr("/", spec->directory[length]))
            return true;
    }
    return false;
}

bool host_defaults_check(const struct run_spec *spec, const struct store *store,
                         struct error *err) {
    CLEANUP(host_disk_close) struct host_disk disk = {0};
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here || strcmp(here, spec->directory) != 0 || is_on_a_mount(spec))
        return true;
    if (!host_disk_open(&disk, store_home(store), err))
        return false;
    const char *why = host_disk_why_hidden(&disk, here);
    if (!why)
        return true;
    error_set(err, "the guest cannot see the current directory, %s: %s", here, why);
    return error_hint(err, "work somewhere else, or add --mount .:/src --cwd /src");
}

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

void host_defaults_pass_variables(struct run_spec *spec) {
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

void host_defaults_note_secrets(const struct run_spec *spec) {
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
