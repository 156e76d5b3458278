#include "run/artifacts.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct copier {
    struct artifacts *artifacts;
    int folder;
    /* The file in hand. It gets its name, in its directory, once it is whole. */
    struct pending_file file;
    int directory;
    char *path;
};

static void drop_file(struct copier *copier) {
    pending_file_discard(&copier->file);
    file_close_at(&copier->directory);
    copier->directory = -1;
    free(copier->path);
    copier->path = NULL;
}

static void copier_free(struct copier *copier) {
    drop_file(copier);
    file_close_at(&copier->folder);
}

/* One name that cannot be made is no reason to lose the other files, unless the disk is full. */
static bool pass_over(struct copier *copier, const char *why, struct error *err) {
    if (!why && (errno == ENOSPC || errno == EDQUOT))
        return error_errno(err, "cannot write to %s", copier->artifacts->folder);
    AUTO_FREE char *line = memory_format("left out %s: %s", copier->path, why ?: strerror(errno));
    string_list_add(&copier->artifacts->warnings, line);
    drop_file(copier);
    return true;
}

/* Makes and enters each directory in the first `length` bytes of the path. */
static bool enter_directories(struct copier *copier, size_t length) {
    AUTO_FREE char *names = memory_format("%.*s", (int)length, copier->path);
    copier->directory = fcntl(copier->folder, F_DUPFD_CLOEXEC, 0);
    for (char *rest = length ? names : NULL; rest && copier->directory >= 0;) {
        const char *name = strsep(&rest, "/");
        if (mkdirat(copier->directory, name, ACCESSPERMS) < 0 && errno != EEXIST)
            return false;
        AUTO_CLOSE int parent = copier->directory;
        copier->directory = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return copier->directory >= 0;
}

/* Renaming replaces a link that has the name, rather than writing through it. */
static bool finish_file(struct copier *copier, struct error *err) {
    if (copier->file.temporary_path) {
        const char *slash = strrchr(copier->path, '/');
        AUTO_FREE char *place = memory_format("/proc/self/fd/%d/%s", copier->directory,
                                              slash ? slash + 1 : copier->path);
        struct error failure = {0};
        if (!pending_file_commit(&copier->file, place, false, &failure)) {
            errno = failure.code;
            return pass_over(copier, NULL, err);
        }
        copier->artifacts->copied++;
    }
    drop_file(copier);
    return true;
}

static bool begin_file(void *context, const struct guest_file *file, struct error *err) {
    struct copier *copier = context;
    if (!finish_file(copier, err))
        return false;
    copier->path = file_confine_path(file->path);
    mode_t mode = file->facts.mode;
    if (S_ISDIR(mode))
        return enter_directories(copier, strlen(copier->path)) || pass_over(copier, NULL, err);
    if (!S_ISREG(mode) || !*copier->path)
        return pass_over(copier,
                         S_ISLNK(mode) ? "it is a link, and not to a regular file"
                                       : "it is not a regular file",
                         err);
    const char *slash = strrchr(copier->path, '/');
    if (!enter_directories(copier, slash ? (size_t)(slash - copier->path) : 0))
        return pass_over(copier, NULL, err);
    if (!pending_file_open(&copier->file, copier->artifacts->folder, err))
        return false;
    fchmod(copier->file.fd, (mode & ACCESSPERMS & ~(S_IWGRP | S_IWOTH)) | S_IRUSR | S_IWUSR);
    return true;
}

static bool add_data(void *context, struct machine_bytes data, struct error *err) {
    struct copier *copier = context;
    return !copier->file.temporary_path ||
           file_write_fd(copier->file.fd, copier->path, data.data, data.size, err);
}

bool artifacts_copy(struct artifacts *artifacts, struct machine *machine, struct error *err) {
    CLEANUP(copier_free)
    struct copier copier = {
        .artifacts = artifacts,
        .folder = open(artifacts->folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
        .directory = -1,
    };
    if (copier.folder < 0)
        return error_errno(err, "cannot open %s", artifacts->folder);
    struct file_request request = {
        .paths = artifacts->patterns,
        .flags =
            ABI_FILES_GLOB | ABI_FILES_RECURSIVE | ABI_FILES_CONTENTS | ABI_FILES_THROUGH_LINKS,
        .warnings = &artifacts->warnings,
    };
    struct file_visitor visitor = {begin_file, add_data, &copier};
    return inspect_files(machine, &request, &visitor, err) && finish_file(&copier, err);
}
