// SPDX-License-Identifier: GPL-2.0
/* A disk that fills up during a write, and has room again by the next, as when another program
 * removes a file. */
#include "platform.h"

#include <linux/fs.h>
#include <linux/uio.h>

enum { SMALLEST_BLOCK = 512 };

/* Blocks that the file has already take their bytes however full the disk is. */
static loff_t end_of_room(const struct inode *inode) {
    loff_t size = i_size_read(inode);
    loff_t allocated = inode->i_blocks * SMALLEST_BLOCK;

    return allocated > round_up(size, PAGE_SIZE) ? allocated : round_up(size, SMALLEST_BLOCK);
}

void rewind_fill_disk(const struct kiocb *request, struct iov_iter *from) {
    struct rewind_thread *thread = rewind_thread(current);
    const struct inode *inode = file_inode(request->ki_filp);
    loff_t start = request->ki_pos, end = start + iov_iter_count(from);
    loff_t first = max(end_of_room(inode), round_up(start + 1, SMALLEST_BLOCK));
    u64 choices;

    /* A memfd is on no disk. */
    if (!thread->of_command || inode->i_sb->s_flags & SB_KERNMOUNT ||
        xchg(&thread->found_disk_full, false) || first >= end ||
        !rewind_is_chosen(rewind_disk_seed))
        return;
    choices = DIV_ROUND_UP(end - first, SMALLEST_BLOCK);
    iov_iter_truncate(from,
                      first + rewind_draw(rewind_disk_seed) % choices * SMALLEST_BLOCK - start);
    thread->found_disk_full = true;
}
