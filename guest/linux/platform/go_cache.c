// SPDX-License-Identifier: GPL-2.0
/* `go test` prints an earlier result instead of running a test, unless that is older than the time
 * in its cache's testexpire.txt, which `go clean -testcache` writes. Here that time is always the
 * last there can be. Only the kernel sees every go, however it was started, wherever its cache is
 * and whatever GOFLAGS it has. What go has compiled stays cached. */
#include "platform.h"

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/shmem_fs.h>

#define EXPIRY_FILE "testexpire.txt"

struct file *rewind_go_test_expiry(const char *path, int flags) {
    static const char nanoseconds[] = "9223372036854775807\n";
    struct file *file;
    loff_t offset = 0;
    ssize_t written;

    if (strncmp(current->comm, "go", 2) || (flags & O_ACCMODE) != O_RDONLY ||
        strcmp(kbasename(path), EXPIRY_FILE))
        return NULL;
    file = shmem_kernel_file_setup(EXPIRY_FILE, 0, VM_NORESERVE);
    if (IS_ERR(file))
        return file;
    written = kernel_write(file, nanoseconds, strlen(nanoseconds), &offset);
    if (written >= 0)
        return file;
    fput(file);
    return ERR_PTR(written);
}
