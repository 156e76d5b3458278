#include "store/owner.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where root may not give files away, owner_explain() helps whoever comes next. */
static void hand_over(int fd, const char *directory) {
    struct stat status;
    if (geteuid() == 0 && stat(directory, &status) == 0 && status.st_uid != 0) {
        int result UNUSED = fchown(fd, status.st_uid, status.st_gid);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): once for each parent that is missing
bool owner_make_directories(const char *path, struct error *err) {
    if (geteuid() != 0 || access(path, F_OK) == 0 || errno != ENOENT)
        return file_make_directories(path, err);
    AUTO_FREE char *copy = memory_copy_string(path);
    const char *parent = dirname(copy);
    if (strcmp(parent, path) != 0 && !owner_make_directories(parent, err))
        return false;
    if (mkdir(path, ACCESSPERMS) != 0)
        return file_make_directories(path, err);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    hand_over(fd, parent);
    return true;
}

bool owner_open_pending(struct pending_file *out, const char *directory, struct error *err) {
    if (!pending_file_open(out, directory, err))
        return false;
    hand_over(out->fd, directory);
    return true;
}

int owner_open(const char *directory, const char *name) {
    AUTO_FREE char *path = memory_format("%s/%s", directory, name);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        hand_over(fd, directory);
    else if (errno == EEXIST)
        fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    return fd;
}

/* Returns NULL if all is ours. The caller frees the result. */
static char *find_foreign(const char *home, uid_t *owner) {
    AUTO_FREE char *top = memory_copy_string(home);
    FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    char *found = NULL;
    if (!walk)
        return NULL;
    for (const FTSENT *entry; !found && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_NS || entry->fts_statp->st_uid == geteuid() ||
            strcmp(entry->fts_name, "lost+found") == 0)
            continue;
        *owner = entry->fts_statp->st_uid;
        found = memory_copy_string(entry->fts_path);
    }
    fts_close(walk);
    return found;
}

void owner_explain(const char *home, struct error *err) {
    if ((err->code != EACCES && err->code != EPERM && err->code != EROFS) ||
        !strstr(err->message, home))
        return;
    uid_t owner = 0;
    AUTO_FREE char *foreign = err->code == EROFS ? NULL : find_foreign(home, &owner);
    AUTO_BUFFER struct buffer word = {0};
    text_quote_for_shell(&word, home, strlen(home));
    if (foreign && owner == 0)
        error_hint(err,
                   "%s belongs to root: `sudo chown -R %u:%u %s` makes the home yours, or set "
                   "REWIND_HOME to another folder",
                   foreign, geteuid(), getegid(), word.data);
    else if (foreign)
        error_hint(err, "%s belongs to user %u: set REWIND_HOME to a folder of your own", foreign,
                   owner);
    else
        error_hint(err, "set REWIND_HOME to a folder that you can read and write");
}
