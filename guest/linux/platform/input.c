// SPDX-License-Identifier: GPL-2.0
/* Standard input is asked of the monitor only when the job wants some, since the monitor may have
 * to wait for it. Its pipe is filled in the call that finds it empty, so a reader never blocks. */
#include "platform.h"

#include <linux/file.h>
#include <linux/mm.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>
#include <linux/tty.h>

struct pipe_inode_info *rewind_input;
static u64 offset;
static const struct tty_struct *unread_terminal;

static const struct pipe_buf_operations page_operations = {
    .release = generic_pipe_buf_release,
    .get = generic_pipe_buf_get,
};

int rewind_set_input(int descriptor) {
    /* The reference is kept for good, so that no other pipe or terminal can take this address. */
    struct file *file = fget(descriptor);

    if (!file)
        return -EBADF;
    rewind_input = get_pipe_info(file, false);
    if (rewind_input)
        rewind_input->writers++;
    else
        unread_terminal = ((struct tty_file_private *)file->private_data)->tty;
    return 0;
}

static void fill(struct pipe_inode_info *pipe) {
    if (pipe != rewind_input || !pipe_empty(pipe->head, pipe->tail))
        return;
    while (rewind_input && !pipe_full(pipe->head, pipe->tail, pipe->max_usage)) {
        struct page *page = alloc_page(GFP_KERNEL | __GFP_NOFAIL);
        size_t size = rewind_call(ABI_CALL_READ_INPUT, .arguments = {ABI_INPUT_STDIN, offset},
                                  .data = page_address(page), .size = PAGE_SIZE);

        offset += size;
        if (size)
            *pipe_buf(pipe, pipe->head++) =
                (struct pipe_buffer){.page = page, .len = size, .ops = &page_operations};
        else
            put_page(page);
        if (size < PAGE_SIZE) {
            pipe->writers--;
            rewind_input = NULL;
        }
    }
}

void rewind_input_read(void) {
    struct pipe_inode_info *pipe = rewind_input;

    fill(pipe);
    /* This read may empty the pipe. An edge-triggered epoll then has to look again, to fill it. */
    wake_up_interruptible_poll(&pipe->rd_wait, EPOLLIN | EPOLLRDNORM);
}

void rewind_input_peek(void) {
    struct pipe_inode_info *pipe = rewind_input;

    guard(mutex)(&pipe->mutex);
    fill(pipe);
}

void rewind_terminal_read(const struct tty_struct *terminal) {
    if (terminal != unread_terminal)
        return;
    unread_terminal = NULL;
    guard(irq)();
    rewind_wake_init(EPOLLWRBAND);
}
