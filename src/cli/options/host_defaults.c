#include "cli/options/host_defaults.h"

#include "cli/options/host_accounts.h"
#include "input/host/disk.h"
#include "input/host/view.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool host_defaults_apply(struct run_spec *spec, struct error *err) {
    char *directory = getcwd(NULL, 0);
    if (!directory) {
        error_errno(err, "cannot tell which directory this is");
        return error_hint(err, "change to one that exists, or give --root");
    }
    free(spec->directory);
    spec->directory = directory;
    host_accounts_set_user(spec);
    host_accounts_add_missing(spec);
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
