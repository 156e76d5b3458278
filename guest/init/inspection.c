#include "inspection.h"

#include "job.h"
#include "monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SHORT_PATH = 64 };

struct inspection inspection_read(const struct init_state *init) {
    struct inspection inspection = {.init = init};
    struct abi_inspection *header = &inspection.header;
    monitor_read(ABI_INPUT_REQUEST, 0, header, sizeof *header);
    char *next = must_allocate(header->strings_size + 1, 1);
    monitor_read(ABI_INPUT_REQUEST, sizeof *header, next, header->strings_size);
    inspection.arguments = strings_take_list(&next, header->argument_count);
    inspection.environment = strings_take_list(&next, header->environment_count);
    return inspection;
}

void inspection_reply(enum abi_reply reply, uint64_t value, const void *data, size_t size) {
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
    inspection_reply(reply, 0, text, strlen(text));
}

void inspection_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reply_with_text(ABI_REPLY_WARNING, format, arguments);
    va_end(arguments);
}

void inspection_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reply_with_text(ABI_REPLY_FAILED, format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

int inspection_open_proc(const struct inspection *inspection, unsigned pid, const char *name,
                         int flags) {
    char path[SHORT_PATH];
    snprintf(path, sizeof path, "%u/%s", pid, name);
    return openat(inspection->init->proc, path, flags | O_CLOEXEC);
}
