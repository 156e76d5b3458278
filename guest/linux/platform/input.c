// SPDX-License-Identifier: GPL-2.0
/* Standard input is asked of the monitor only when the job wants some, since the monitor may have
 * to wait for it. Its pipe is filled in the call that finds it empty, so a reader blocks only
 * while the host's writer pauses. */
#include "platform.h"

#include <linux/file.h>
#include <linux/mm.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>
#include <linux/tty.h>
#include <linux/workqueue.h>

struct pipe_inode_info *rewind_input;
static u64 offset, retries;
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

static void retry(struct work_struct *work);

static DECLARE_DELAYED_WORK(retrying, retry);
static bool is_paused;

/* Returns whether there may be more at once. */
static bool add_page(struct pipe_inode_info *pipe) {
    struct page *page = alloc_page(GFP_KERNEL | __GFP_NOFAIL);
    u64 answer =
        rewind_call(ABI_CALL_READ_INPUT, .arguments = {ABI_INPUT_STDIN, offset, true, retries},
                    .data = page_address(page), .size = PAGE_SIZE);
    size_t size = answer & ~ABI_INPUT_PAUSED;

    offset += size;
    retries = size ? 0 : retries + 1;
    if (size)
        *pipe_buf(pipe, pipe->head++) =
            (struct pipe_buffer){.page = page, .len = size, .ops = &page_operations};
    else
        put_page(page);
    is_paused = answer & ABI_INPUT_PAUSED;
    if (is_paused) {
        schedule_delayed_work(&retrying, msecs_to_jiffies(ABI_INPUT_RETRY_MS));
    } else if (size < PAGE_SIZE) {
        pipe->writers--;
        rewind_input = NULL;
    }
    return size == PAGE_SIZE;
}

static void fill(struct pipe_inode_info *pipe) {
    if (pipe != rewind_input || is_paused || !pipe_empty(pipe->head, pipe->tail))
        return;
    while (add_page(pipe) && !pipe_full(pipe->head, pipe->tail, pipe->max_usage))
        continue;
}

/* If nobody waits, whoever looks next asks again. */
static void retry(struct work_struct *work) {
    struct pipe_inode_info *pipe = rewind_input;

    guard(mutex)(&pipe->mutex);
    is_paused = false;
    if (rewind_frozen || !waitqueue_active(&pipe->rd_wait))
        return;
    fill(pipe);
    if (!pipe_empty(pipe->head, pipe->tail) || !rewind_input)
        wake_up_interruptible_all(&pipe->rd_wait);
}

bool rewind_input_is_awaited(void) {
    return is_paused && waitqueue_active(&rewind_input->rd_wait);
}

void rewind_input_read(void) {
    struct pipe_inode_info *pipe = rewind_input;

    fill(pipe);
    /* This read may empty the pipe. An edge-triggered epoll then has to look again, to fill it. */
    if (!pipe_empty(pipe->head, pipe->tail) || !rewind_input)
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
