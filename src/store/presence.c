#include "store/presence.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "%s/hosts"
/* Commands share their locks if they share a kernel. Names of hosts need not be unique. */
#define HOST_ID_PATH "/proc/sys/kernel/random/boot_id"

enum { HOST_ID_LENGTH = 36 };

/* Files are named ROLE.HOST.RANDOM. */
struct role {
    const char *prefix;
    time_t seconds; /* after which its command is taken to have been killed */
};

static const struct role using = {"use.", 24L * 60 * 60};
static const struct role trimming = {"trim.", 5L * 60};

static bool announce(struct presence *out, const char *folder, const struct role *role) {
    AUTO_BUFFER struct buffer host = {0};
    struct error ignored;
    if (!file_read(HOST_ID_PATH, HOST_ID_LENGTH + 1, &host, &ignored) || host.size < HOST_ID_LENGTH)
        return false;
    mkdir(folder, ACCESSPERMS);
    AUTO_FREE char *path = memory_format("%s/%s%.*s.XXXXXX", folder, role->prefix, HOST_ID_LENGTH,
                                         (const char *)host.data);
    AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
    out->path = fd < 0 ? NULL : memory_copy_string(path);
    return fd >= 0;
}

/* The time comes from our own file, since the hosts' clocks may differ from the server's. */
static bool read_clock(const struct presence *ours, time_t *now) {
    struct stat status;
    if (utimensat(AT_FDCWD, ours->path, NULL, 0) != 0 || stat(ours->path, &status) != 0)
        return false;
    *now = status.st_mtime;
    return true;
}

/* Counts the other hosts' commands in this role, and removes the files of killed ones. */
static bool count_others(const struct presence *ours, const char *folder, const struct role *role,
                         size_t *count) {
    const char *host = strchr(basename(ours->path), '.') + 1;
    size_t length = strlen(role->prefix);
    time_t now = 0;
    DIR *listing = read_clock(ours, &now) ? opendir(folder) : NULL;
    if (!listing)
        return false;
    *count = 0;
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(listing)); errno = 0) {
        struct stat status;
        if (strncmp(entry->d_name, role->prefix, length) != 0 ||
            fstatat(dirfd(listing), entry->d_name, &status, 0) != 0)
            continue;
        if (labs(now - status.st_mtime) > role->seconds)
            unlinkat(dirfd(listing), entry->d_name, 0);
        else
            *count += strncmp(entry->d_name + length, host, HOST_ID_LENGTH) != 0;
    }
    bool whole = errno == 0;
    closedir(listing);
    return whole;
}

void presence_begin_use(struct presence *out, const struct store *store) {
    AUTO_FREE char *folder = memory_format(FOLDER, store_home(store));
    size_t count = 0;
    if (store_lock_fd(store) >= 0 && file_is_on_network(store_home(store)) &&
        announce(out, folder, &using))
        while (count_others(out, folder, &trimming, &count) && count > 0)
            sleep(1);
}

bool presence_begin_trim(struct presence *out, const struct store *store) {
    AUTO_FREE char *folder = memory_format(FOLDER, store_home(store));
    size_t count = 0;
    return !file_is_on_network(store_home(store)) ||
           (announce(out, folder, &trimming) && count_others(out, folder, &using, &count) &&
            count == 0 && count_others(out, folder, &trimming, &count) && count == 0);
}

void presence_end(struct presence *presence) {
    if (presence->path)
        unlink(presence->path);
    free(presence->path);
    presence->path = NULL;
}
