/* What could wake a blocked thread, other than another thread of the job. The kernel answers that
 * only for the whole job, and cannot be asked without changing the run. This reads Linux 6.12's
 * structures, and in any doubt says that a thread may be woken. */
#pragma once

#include "base/u64_map.h"
#include "debug/guest/guest.h"

/* Whether the thread is in a system call that can end only at its timeout, at a signal, or through
 * something that another thread does. No thread of the job has run for `quiet_ns`. */
bool wakeups_need_thread_or_timer(struct guest *guest, const struct guest_task *task,
                                  uint64_t quiet_ns);

/* Adds the tids of the threads whose system calls have timeouts. Fails if none has, or if the job
 * has any other timer, such as an alarm or a timerfd. `tasks` is all of guest_tasks(). */
bool wakeups_list_timeouts(struct guest *guest, const struct buffer *tasks, struct u64_map *out);
