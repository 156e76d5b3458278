/* Adds the accounts that the host has from a server, such as LDAP, which the guest cannot ask. */
#include "init.h"

#include <fcntl.h>
#include <unistd.h>

static void append(const char *path, const char *lines) {
    if (!lines || !*lines)
        return;
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0)
        monitor_broken("cannot add to %s", path);
    off_t size = MUST(lseek(fd, 0, SEEK_END));
    char last = '\n';
    if (size > 0)
        MUST(pread(fd, &last, 1, size - 1));
    MUST(dprintf(fd, "%s%s", last == '\n' ? "" : "\n", lines));
    close(fd);
}

void accounts_add(const struct job *job) {
    append("/etc/passwd", job->passwd_lines);
    append("/etc/group", job->group_lines);
}
