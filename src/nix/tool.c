#include "nix/tool.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_SIZE = 256 << 20 };

/* We block or ignore some signals, and it must still hear Ctrl-C. Returns an errno. */
static int spawn(pid_t *child, char *const *words, int output, bool quiet) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (quiet)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    // NOLINTNEXTLINE(*NullDereference): there is always a program
    int error = posix_spawnp(child, words[0], &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static bool not_started(const char *program, int error, struct error *err) {
    if (error != ENOENT)
        return error_set(err, "cannot start `%s`: %s", program, strerror(error));
    error_set(err, "this needs Nix, but there is no `%s` in PATH", program);
    return error_hint(err, "install Nix; a run that is already recorded does not need it");
}

static void split_lines(struct string_list *lines, char *rest) {
    while (rest && *rest)
        string_list_add(lines, strsep(&rest, "\n"));
}

bool tool_run(struct string_list *lines, struct tool_call call, struct error *err) {
    CLEANUP(string_list_free) struct string_list words = {0};
    for (const char *const *word = call.words; *word; word++)
        string_list_add(&words, *word);
    for (size_t i = 0; call.more && i < call.more->count; i++)
        string_list_add(&words, call.more->items[i]);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, "cannot make a pipe");
    pid_t child = 0;
    int error = spawn(&child, words.items, ends[1], call.quiet);
    close(ends[1]);
    AUTO_BUFFER struct buffer output = {0};
    bool ok = error ? not_started(call.words[0], error, err)
                    : file_read_fd(ends[0], "what Nix printed", MAX_OUTPUT_SIZE, &output, err);
    close(ends[0]);
    int status = 0;
    while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (ok && status != 0)
        return error_set(err, "`%s %s` failed%s", call.words[0], call.words[1],
                         call.quiet ? "" : ", and says why above");
    split_lines(lines, (char *)output.data);
    return ok;
}
