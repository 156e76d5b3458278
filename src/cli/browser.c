#include "cli/browser.h"

#include "base/memory.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool browser_is_at_hand(void) {
    return variable("BROWSER") || variable("DISPLAY") || variable("WAYLAND_DISPLAY");
}

/* In a session of its own, so that Ctrl-C here leaves the user's other pages alone. */
static bool start(const char *program, char *argument) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t child = 0;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(&child, program, &actions, &attributes,
                               (char *[]){(char *)program, argument, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return !failure;
}

bool browser_show(const char *address, struct error *err) {
    static const char *const with_windows[] = {"chromium", "google-chrome", "brave-browser",
                                               "microsoft-edge"};
    AUTO_FREE char *as_window = memory_format("--app=%s", address);
    for (size_t i = 0; !variable("BROWSER") && i < ARRAY_LENGTH(with_windows); i++)
        if (start(with_windows[i], as_window))
            return true;
    return start(variable("BROWSER") ? variable("BROWSER") : "xdg-open", (char *)address) ||
           error_set(err, "no browser could be started");
}
