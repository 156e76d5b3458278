/* For LD_PRELOAD: says that every path is on NFS. */
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

int statfs(const char *file, struct statfs *buf) {
    if (syscall(SYS_statfs, file, buf) != 0)
        return -1;
    buf->f_type = NFS_SUPER_MAGIC;
    return 0;
}
