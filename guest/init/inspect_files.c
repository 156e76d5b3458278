#include "inspect_files.h"

#include "monitor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct walk {
    uint32_t flags;
    bool matched;
    char path[PATH_MAX]; /* of the file in hand */
};

static int is_named(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_names(const struct dirent **first, const struct dirent **second) {
    return strcmp((*first)->d_name, (*second)->d_name);
}

static const char *path_of(const struct walk *walk) {
    return *walk->path ? walk->path : ".";
}

static bool descend(struct walk *walk, const char *name, size_t length) {
    size_t used = strlen(walk->path);
    const char *slash = used > 0 && walk->path[used - 1] != '/' ? "/" : "";
    size_t room = sizeof walk->path - used;
    if ((size_t)snprintf(walk->path + used, room, "%s%.*s", slash, (int)length, name) < room)
        return true;
    walk->path[used] = '\0';
    errno = ENAMETOOLONG;
    inspection_warn("left out what is below %s", walk->path);
    return false;
}

typedef void child_visitor(struct walk *walk, const char *name, const void *context);

static void visit_children(struct walk *walk, child_visitor *visit, const void *context) {
    struct dirent **entries = NULL;
    int count = scandir(path_of(walk), &entries, is_named, compare_names);
    if (count < 0 && errno != ENOENT && errno != ENOTDIR)
        inspection_warn("cannot list %s", path_of(walk));
    size_t length = strlen(walk->path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (descend(walk, name, strlen(name)))
            visit(walk, name, context);
        walk->path[length] = '\0';
        free(entries[i]);
    }
    free((void *)entries);
}

static bool is_generated(const char *path) {
    struct statfs status;
    return statfs(path, &status) == 0 &&
           (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC ||
            status.f_type == CGROUP2_SUPER_MAGIC);
}

static void send_record(const char *path, const struct stat *status, bool generated,
                        uint32_t depth) {
    static struct {
        struct abi_file file;
        char text[2 * PATH_MAX];
    } record;
    record.file = (struct abi_file){
        .size = status->st_size,
        .device = status->st_dev,
        .inode = status->st_ino,
        .modified_seconds = status->st_mtim.tv_sec,
        .modified_ns = status->st_mtim.tv_nsec,
        .mode = status->st_mode,
        .uid = status->st_uid,
        .gid = status->st_gid,
        .links = status->st_nlink,
        .major = major(status->st_rdev),
        .minor = minor(status->st_rdev),
        .generated = generated,
        .depth = depth,
    };
    size_t size = snprintf(record.text, PATH_MAX, "%s", path) + 1;
    ssize_t target = S_ISLNK(status->st_mode) ? readlink(path, record.text + size, PATH_MAX) : 0;
    inspection_reply(ABI_REPLY_FILE, 0, &record,
                     sizeof record.file + size + (target > 0 ? target : 0));
}

/* A file that cannot be read is an error if it was asked for by name. */
static void complain(const struct walk *walk, uint32_t depth) {
    if (depth == 0 && !(walk->flags & ABI_FILES_GLOB))
        inspection_fail("%s", path_of(walk));
    inspection_warn("cannot read %s", path_of(walk));
}

/* Without O_NONBLOCK a lease, or a file like /proc/kmsg, would be waited on for ever. */
static void send_regular(const struct walk *walk, const struct stat *status, bool generated,
                         uint32_t depth) {
    static char piece[PIECE_SIZE];
    int fd = open(walk->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        complain(walk, depth);
        return;
    }
    send_record(walk->path, status, generated, depth);
    ssize_t size = 0;
    while ((size = read(fd, piece, sizeof piece)) > 0)
        inspection_reply(ABI_REPLY_DATA, 0, piece, size);
    if (size < 0 && errno != EAGAIN)
        complain(walk, depth);
    close(fd);
}

/* A link that was asked for is followed, though one that leads nowhere can still be listed. */
static bool look_up(const struct walk *walk, uint32_t depth, struct stat *status) {
    const char *path = path_of(walk);
    if (depth == 0 && !(walk->flags & ABI_FILES_NO_FOLLOW))
        return stat(path, status) == 0 ||
               (walk->flags & ABI_FILES_CHILDREN && lstat(path, status) == 0);
    return (walk->flags & ABI_FILES_THROUGH_LINKS && stat(path, status) == 0 &&
            S_ISREG(status->st_mode)) ||
           lstat(path, status) == 0;
}

struct level {
    uint32_t depth;
    bool in_generated;
};

static void send_file(struct walk *walk, const char *name, const void *context) {
    (void)name;
    const struct level *level = context;
    const char *path = path_of(walk);
    struct stat status;
    if (!look_up(walk, level->depth, &status)) {
        complain(walk, level->depth);
        return;
    }
    bool generated = S_ISLNK(status.st_mode) ? level->in_generated : is_generated(path);
    if (S_ISREG(status.st_mode) && walk->flags & ABI_FILES_CONTENTS) {
        send_regular(walk, &status, generated, level->depth);
        return;
    }
    send_record(path, &status, generated, level->depth);

    /* Nobody who asks for all of / wants what is in /proc. */
    bool goes_in = level->depth == 0
                       ? walk->flags & (ABI_FILES_CHILDREN | ABI_FILES_RECURSIVE)
                       : walk->flags & ABI_FILES_RECURSIVE && generated == level->in_generated;
    if (S_ISDIR(status.st_mode) && goes_in)
        visit_children(walk, send_file, &(struct level){level->depth + 1, generated});
}

static void match(struct walk *walk, const char *pattern);

static void match_child(struct walk *walk, const char *name, const void *pattern) {
    size_t length = strcspn(pattern, "/");
    if (fnmatch(strndupa(pattern, length), name, FNM_PERIOD) == 0)
        match(walk, (const char *)pattern + length);
}

/* `pattern` still begins with its two stars. */
static void match_below(struct walk *walk, const char *name, const void *pattern) {
    struct stat status;
    if (name[0] != '.' && lstat(walk->path, &status) == 0 && S_ISDIR(status.st_mode) &&
        !is_generated(walk->path))
        match(walk, pattern);
}

/* Sends all that the rest of a pattern names, starting from the walk's path. */
static void match(struct walk *walk, const char *pattern) {
    pattern += strspn(pattern, "/");
    size_t length = strcspn(pattern, "/");
    size_t before = strlen(walk->path);
    struct stat status;
    if (length == 0) {
        if (lstat(path_of(walk), &status) < 0)
            return;
        walk->matched = true;
        send_file(walk, NULL, &(struct level){0});
    } else if (length == 2 && strncmp(pattern, "**", length) == 0) {
        match(walk, pattern + length);
        if (pattern[length + strspn(pattern + length, "/")])
            visit_children(walk, match_below, pattern);
    } else if (strcspn(pattern, "*?[\\") < length) {
        visit_children(walk, match_child, pattern);
    } else if (descend(walk, pattern, length)) {
        match(walk, pattern + length);
        walk->path[before] = '\0';
    }
}

void inspect_files(const struct inspection *inspection, const struct view *view) {
    static struct walk walk;
    walk.flags = inspection->header.flags;
    for (char **argument = inspection->arguments; *argument; argument++) {
        errno = ENAMETOOLONG;
        if (strlen(*argument) >= sizeof walk.path)
            inspection_fail("%.*s...", NAME_MAX, *argument);
        if (view->lost_directory && **argument != '/') {
            errno = 0;
            if (!(walk.flags & ABI_FILES_GLOB))
                inspection_fail("the working directory %s is not there: give an absolute path",
                                view->lost_directory);
            inspection_warn("no file matches %s: the working directory %s is not there", *argument,
                            view->lost_directory);
        } else if (walk.flags & ABI_FILES_GLOB) {
            snprintf(walk.path, sizeof walk.path, "%s", **argument == '/' ? "/" : "");
            walk.matched = false;
            match(&walk, *argument);
            errno = 0;
            if (!walk.matched)
                inspection_warn("no file matches %s", *argument);
        } else {
            snprintf(walk.path, sizeof walk.path, "%s", *argument);
            send_file(&walk, NULL, &(struct level){0});
        }
    }
}
