/* Answers the monitor's one question about a frozen job. */
#include "inspect.h"

#include "builder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SHORT_PATH = 64 };

struct surroundings *inspect_surroundings(void) {
    static struct surroundings own = {.user = {.home = "/"}};
    return &own;
}

void inspect_reply(enum abi_reply reply, uint64_t value, const void *data, size_t size) {
    struct abi_request request = {
        .arguments = {reply, value}, .data = (uintptr_t)data, .size = size};
    MUST(monitor_call(ABI_CALL_REPLY, request));
}

static __attribute__((format(printf, 2, 0))) void
reply_with_text(enum abi_reply reply, const char *format, va_list arguments) {
    int error = errno;
    char text[PATH_MAX + MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    size_t used = strlen(text);
    if (error)
        snprintf(text + used, sizeof text - used, ": %s", strerror(error));
    inspect_reply(reply, 0, text, strlen(text));
}

void inspect_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reply_with_text(ABI_REPLY_WARNING, format, arguments);
    va_end(arguments);
}

void inspect_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reply_with_text(ABI_REPLY_FAILED, format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

int inspect_open_proc(const struct inspection *inspection, unsigned pid, const char *name,
                      int flags) {
    char path[SHORT_PATH];
    snprintf(path, sizeof path, "%u/%s", pid, name);
    return openat(inspection->own->proc, path, flags | O_CLOEXEC);
}

static void add_directory(const struct inspection *inspection, unsigned tid, FILE *out) {
    char path[PATH_MAX];
    int link = inspect_open_proc(inspection, tid, "cwd", O_PATH | O_NOFOLLOW);
    ssize_t size = readlinkat(link, "", path, sizeof path);
    if (size > 0)
        fwrite(path, 1, size, out);
    close(link);
}

static void report_threads(const struct inspection *inspection) {
    static char text[PIECE_SIZE];
    int reported = 0;
    for (struct abi_thread thread = {0}; waits_next_thread(&thread);) {
        FILE *out = fmemopen(text, sizeof text, "w");
        if (!out)
            inspect_fail("cannot describe thread %u", thread.tid);
        fwrite(&thread, sizeof thread, 1, out);
        add_directory(inspection, thread.tid, out);
        fputc('\0', out);
        if (thread.state == ABI_THREAD_BLOCKED)
            waits_describe(&thread, reported++, inspection->own->proc, out);
        fputc('\0', out);
        size_t size = ftell(out);
        fclose(out);

        int command = inspect_open_proc(inspection, thread.tid, "cmdline", O_RDONLY);
        ssize_t got = read(command, text + size, sizeof text - size);
        close(command);
        inspect_reply(ABI_REPLY_THREAD, 0, text, size + (got > 0 ? got : 0));
    }
}

static struct inspection read_request(void) {
    struct inspection inspection = {.own = inspect_surroundings()};
    struct abi_inspection *header = &inspection.header;
    monitor_read(ABI_INPUT_REQUEST, 0, header, sizeof *header);
    char *next = must_allocate(header->strings_size + 1, 1);
    monitor_read(ABI_INPUT_REQUEST, sizeof *header, next, header->strings_size);
    inspection.arguments = strings_take_list(&next, header->argument_count);
    inspection.environment = strings_take_list(&next, header->environment_count);
    return inspection;
}

static int serve_shell(struct inspection *inspection, struct view *view) {
    if (inspection->own->job.header.flags & ABI_JOB_NIX && !inspection->header.pid) {
        builder_recall_variables();
        view->environment = environ;
    }
    if (inspection->header.kind == ABI_INSPECT_SHELL_WITH)
        inspect_add_packages(inspection, view);
    return inspect_shell(inspection, view);
}

void inspect_serve(void) {
    MUST(ioctl(MONITOR_FD, ABI_IOCTL_INSPECT));
    struct inspection inspection = read_request();
    struct view view = view_enter(&inspection);
    int status = 0;
    errno = 0;
    if (inspection.header.kind == ABI_INSPECT_THREADS)
        report_threads(&inspection);
    else if (inspection.header.kind == ABI_INSPECT_FILES)
        inspect_files(&inspection, &view);
    else if (inspection.header.kind == ABI_INSPECT_SHELL ||
             inspection.header.kind == ABI_INSPECT_SHELL_WITH)
        status = serve_shell(&inspection, &view);
    else
        inspect_fail("the release that recorded this run cannot answer that");
    inspect_reply(ABI_REPLY_DONE, status, NULL, 0);
    _exit(EXIT_FAILURE);
}
