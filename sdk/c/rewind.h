/* SPDX-License-Identifier: MIT */
/* Assertions for programs that run under Rewind, in C99 or C++. Anywhere else they only evaluate
 * their arguments. They are safe in any thread, after fork() and in signal handlers, and keep
 * errno.
 *
 *     REWIND_ALWAYS(total == 100, "the books balance");
 */
#ifndef REWIND_H
#define REWIND_H

/* A run in which the condition is ever false has failed. The program goes on. */
#define REWIND_ALWAYS(condition, name)                                                             \
    ((condition) ? (void)0 : rewind_send_("always", 0, REWIND_PLACE_, name))

/* `rewind check` says so if the condition was true in none of its runs. */
#define REWIND_SOMETIMES(condition, name)                                                          \
    rewind_send_("sometimes", !!(condition), REWIND_PLACE_, name)

/* A run that gets here has failed. The program goes on. */
#define REWIND_UNREACHABLE(name) rewind_send_("unreachable", 0, REWIND_PLACE_, name)

/* Around a test case, to which the assertions between them then belong. */
#define REWIND_TEST_BEGIN(name) rewind_send_("begin", 1, REWIND_PLACE_, name)
#define REWIND_TEST_END(name, passed) rewind_send_("end", !!(passed), REWIND_PLACE_, name)

/* A step with a name, at which the search can hold this thread. */
#define REWIND_POINT(name) rewind_send_("point", 1, REWIND_PLACE_, name)

#define REWIND_QUOTE_(text) #text
#define REWIND_TEXT_(macro) REWIND_QUOTE_(macro)
#define REWIND_PLACE_ __FILE__ ":" REWIND_TEXT_(__LINE__)

#if defined(__linux__) && !defined(REWIND_DISABLE)

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Strict C99 hides O_CLOEXEC. */
enum { REWIND_MARK_SIZE_ = 2048, REWIND_CLOSE_ON_EXEC_ = 02000000 };

/* The device is opened each time, because a program may close descriptors that it does not know. */
static inline void rewind_send_(const char *kind, int ok, const char *place, const char *name) {
    static char absent;
    if (__atomic_load_n(&absent, __ATOMIC_RELAXED))
        return;
    int saved = errno;
    int fd = open("/dev/rewind", O_WRONLY | REWIND_CLOSE_ON_EXEC_);
    if (fd >= 0) {
        const char *parts[] = {"rewind/1\t", kind, ok ? "\t1\t" : "\t0\t", place, "\t", name};
        char mark[REWIND_MARK_SIZE_];
        size_t size = 0;
        for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++)
            for (const char *at = parts[i]; at && *at && size < sizeof mark; at++)
                mark[size++] = *at;
        while (write(fd, mark, size) < 0 && errno == EINTR)
            continue;
        close(fd);
    } else if (errno == ENOENT) {
        __atomic_store_n(&absent, 1, __ATOMIC_RELAXED);
    }
    errno = saved;
}

#else

#define rewind_send_(kind, ok, place, name) ((void)(ok), (void)(name))

#endif
#endif
