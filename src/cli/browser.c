#include "cli/browser.h"

#include "base/memory.h"
#include "base/subprocess.h"

#include <stdlib.h>
#include <string.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool browser_is_at_hand(void) {
    return variable("BROWSER") || variable("DISPLAY") || variable("WAYLAND_DISPLAY");
}

/* In a session of its own, so that Ctrl-C here leaves the user's other pages alone. */
static bool start(const char *program, char *argument) {
    pid_t child = 0;
    return subprocess_start(
        &child, &(struct subprocess){.words = (char *[]){(char *)program, argument, NULL},
                                     .input = SUBPROCESS_NULL,
                                     .output = SUBPROCESS_NULL,
                                     .errors = SUBPROCESS_NULL,
                                     .group = SUBPROCESS_NEW_SESSION});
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
