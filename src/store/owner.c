#include "store/owner.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_HOME "/var/lib/rewind"

enum { NOBODY = 65534 };

/* In a user namespace, the real root's files seem to be nobody's. */
static uid_t user_of(int fd) {
    struct stat status;
    struct stat top;
    if (fstat(fd, &status) != 0 ||
        (status.st_uid == NOBODY && stat("/", &top) == 0 && top.st_uid == NOBODY))
        return 0;
    return status.st_uid;
}

uid_t owner_other_than_root(const char *home) {
    if (geteuid() != 0)
        return 0;
    AUTO_FREE char *names = memory_copy_string(home);
    AUTO_CLOSE int reached = open(*home == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        AUTO_CLOSE int entry = openat(reached, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (entry < 0 || fstat(entry, &status) != 0)
            break;
        if (S_ISLNK(status.st_mode) && user_of(entry) != 0)
            return user_of(entry);
        int next = S_ISLNK(status.st_mode) ? openat(reached, name, O_PATH | O_CLOEXEC)
                                           : fcntl(entry, F_DUPFD_CLOEXEC, 0);
        if (next < 0)
            break;
        close(reached);
        reached = next;
    }
    return user_of(reached);
}

/* A container may have the user's folder mounted as root's. */
char *owner_home_of_root(void) {
    const struct passwd *root = getpwuid(0);
    AUTO_FREE char *usual = root ? memory_format("%s/.local/share/rewind", root->pw_dir) : NULL;
    return memory_copy_string(usual && !owner_other_than_root(usual) ? usual : SYSTEM_HOME);
}

/* The group is not taken from the home, which may have one that its owner is not in. */
bool owner_become(uid_t user, struct error *err) {
    const struct passwd *account = getpwuid(user);
    gid_t group = account ? account->pw_gid : NOBODY;
    return ((account ? initgroups(account->pw_name, group) : setgroups(0, NULL)) == 0 &&
            setresgid(group, group, group) == 0 && setresuid(user, user, user) == 0) ||
           error_errno(err, "cannot become user %u", user);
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
                   "REWIND_HOME to another directory",
                   foreign, geteuid(), getegid(), word.data);
    else if (foreign)
        error_hint(err, "%s belongs to user %u: set REWIND_HOME to a directory of your own",
                   foreign, owner);
    else
        error_hint(err, "set REWIND_HOME to a directory that you can read and write");
}
