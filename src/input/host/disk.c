#include "input/host/disk.h"

#include "base/u64_map.h"
#include "input/host/tree.h"
#include "input/scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DIRECTORY_SIZE = 4096, /* its own depends on what it has ever held */
    SHARED_MODE = S_ISVTX | S_IWOTH,
    PLACEHOLDER_MODE = S_IFDIR | 0755,
    OWNER_SHIFT = 6,
    GROUP_SHIFT = 3,
};

#define LIVE_GROUP (1ULL << 63) /* apart from the small numbers of an inventory */

static const char *const system_mounts[] = {"/dev", "/proc", "/sys"};

bool host_disk_open(struct host_disk *out, const char *home, struct error *err) {
    out->home = realpath(home, NULL);
    return (out->home && stat(out->home, &out->home_status) == 0) ||
           error_errno(err, "cannot open %s", home);
}

void host_disk_close(struct host_disk *disk) {
    free(disk->home);
    *disk = (struct host_disk){0};
}

bool host_disk_refused(const char *path, int *refusal, struct error *err) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EINTR ||
        errno == EAGAIN || errno > HOST_MAX_ERRNO)
        return error_errno(err, "cannot read %s", path);
    *refusal = errno == ENOTDIR ? ENOENT : errno;
    return true;
}

static bool is_within(const char *path, const char *directory) {
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

static bool is_in_system_mount(const char *path) {
    for (size_t i = 0; i < ARRAY_LENGTH(system_mounts); i++)
        if (is_within(path, system_mounts[i]))
            return true;
    return false;
}

const char *host_disk_why_hidden(const struct host_disk *disk, const char *path) {
    if (is_within(path, disk->home))
        return "it is in Rewind's own home";
    return is_in_system_mount(path) ? "the guest has a /dev, /proc and /sys of its own" : NULL;
}

static bool is_shown(mode_t mode) {
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode);
}

static bool is_home(const struct host_disk *disk, const struct stat *status) {
    return status->st_dev == disk->home_status.st_dev && status->st_ino == disk->home_status.st_ino;
}

/* The guest judges by the mode alone, so that has to show what an ACL or a file server grants. */
static mode_t granted_bits(const char *path, const struct stat *status) {
    uid_t user = geteuid();
    if (user == 0 || S_ISLNK(status->st_mode))
        return 0;
    unsigned shift = group_member(status->st_gid) || status->st_gid == getegid() ? GROUP_SHIFT : 0;
    shift = status->st_uid == user ? OWNER_SHIFT : shift;
    mode_t granted = 0;
    static const int rights[] = {R_OK, W_OK, X_OK};
    for (size_t i = 0; i < ARRAY_LENGTH(rights); i++) {
        mode_t right = rights[i];
        /* With an ACL the group's bits are the most that any entry grants. */
        if (!(status->st_mode >> shift & right) && status->st_mode >> GROUP_SHIFT & right &&
            faccessat(AT_FDCWD, path, rights[i], AT_EACCESS) == 0)
            granted |= right << shift;
    }
    return granted;
}

static struct abi_host_status describe(const struct stat *status) {
    bool is_directory = S_ISDIR(status->st_mode);
    return (struct abi_host_status){
        .size = is_directory ? DIRECTORY_SIZE : status->st_size,
        .seconds = is_directory ? ABI_HOST_UNDATED : status->st_mtim.tv_sec,
        .nanoseconds = is_directory ? 0 : status->st_mtim.tv_nsec,
        .mode = status->st_mode,
        .uid = status->st_uid,
        .gid = status->st_gid,
        .links = S_ISREG(status->st_mode) && status->st_nlink > 1 ? status->st_nlink : 1,
    };
}

static bool read_target(const char *path, struct host_stat *out, struct error *err) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target - 1);
    if (size < 0) {
        *out = (struct host_stat){0};
        return host_disk_refused(path, &out->error, err);
    }
    out->target = memory_format("%.*s", (int)size, target);
    out->status.size = size;
    return true;
}

bool host_disk_look(const struct host_disk *disk, const char *path, uint64_t device,
                    struct host_stat *out, struct error *err) {
    *out = (struct host_stat){0};
    struct stat status;
    if (lstat(path, &status) != 0)
        return host_disk_refused(path, &out->error, err);
    bool is_kernels =
        is_in_system_mount(path) ||
        (status.st_dev != device && !S_ISLNK(status.st_mode) && scan_shows_kernel(path));
    if (!is_shown(status.st_mode) || is_home(disk, &status) ||
        (is_kernels && !S_ISDIR(status.st_mode))) {
        out->error = ENOENT;
        return true;
    }
    out->is_placeholder = is_kernels;
    if (is_kernels) {
        out->status = describe(&(struct stat){.st_mode = PLACEHOLDER_MODE});
        return true;
    }
    out->version = file_version_of(&status);
    out->has_own_date = (status.st_mode & SHARED_MODE) != SHARED_MODE;
    out->status = describe(&status);
    out->status.mode |= granted_bits(path, &status);
    if (out->status.links > 1)
        out->group = hash_bytes(0, &out->version, sizeof out->version) | LIVE_GROUP;
    return !S_ISLNK(status.st_mode) || read_target(path, out, err);
}

static void close_listing(DIR **listing) {
    if (*listing)
        closedir(*listing);
}

/* Returns 0 for one that is left out. */
static unsigned type_of(const struct host_disk *disk, DIR *listing, const struct dirent *entry) {
    mode_t mode = DTTOIF(entry->d_type);
    struct stat status;
    bool may_be_home = entry->d_ino == disk->home_status.st_ino ||
                       strcmp(entry->d_name, strrchr(disk->home, '/') + 1) == 0;
    if ((entry->d_type == DT_UNKNOWN || may_be_home) &&
        fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        mode = is_home(disk, &status) ? 0 : status.st_mode;
    return is_shown(mode) && host_is_name(entry->d_name) ? IFTODT(mode) : 0;
}

bool host_disk_list(const struct host_disk *disk, const char *path, struct string_list *out,
                    int *refusal, struct error *err) {
    *refusal = 0;
    CLEANUP(close_listing) DIR *listing = opendir(path);
    if (!listing)
        return host_disk_refused(path, refusal, err);
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(listing)); errno = 0) {
        char text[1 + NAME_MAX + 1] = {(char)type_of(disk, listing, entry)};
        if (out->count == HOST_MAX_NODES)
            return error_set(err, "%s has more than the limit of %d entries", path, HOST_MAX_NODES);
        if (*text) {
            memcpy(text + 1, entry->d_name, strlen(entry->d_name));
            string_list_add(out, text);
        }
    }
    return !errno || host_disk_refused(path, refusal, err);
}
