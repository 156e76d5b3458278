#include "inspect.h"

#include "builder_variables.h"
#include "guest/nix.h"
#include "inspect_files.h"
#include "inspect_packages.h"
#include "inspect_shell.h"
#include "inspect_view.h"
#include "monitor.h"
#include "waits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void add_directory(const struct inspection *inspection, unsigned tid, FILE *out) {
    char path[PATH_MAX];
    int link = inspection_open_proc(inspection, tid, "cwd", O_PATH | O_NOFOLLOW);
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
            inspection_fail("cannot describe thread %u", thread.tid);
        fwrite(&thread, sizeof thread, 1, out);
        add_directory(inspection, thread.tid, out);
        fputc('\0', out);
        if (thread.state == ABI_THREAD_BLOCKED)
            waits_describe(&thread, reported++, inspection->init->proc, out);
        fputc('\0', out);
        size_t size = ftell(out);
        fclose(out);

        int command = inspection_open_proc(inspection, thread.tid, "cmdline", O_RDONLY);
        ssize_t got = read(command, text + size, sizeof text - size);
        close(command);
        inspection_reply(ABI_REPLY_THREAD, 0, text, size + (got > 0 ? got : 0));
    }
}

static int serve_shell(struct inspection *inspection, struct view *view) {
    if (inspection->init->job.header.flags & ABI_JOB_NIX && !inspection->header.pid) {
        builder_recall_variables();
        view->environment = environ;
    }
    if (inspection->header.kind == ABI_INSPECT_SHELL_WITH)
        inspect_add_packages(inspection, view);
    return inspect_shell(inspection, view);
}

void inspect_serve(const struct init_state *init) {
    MUST(ioctl(MONITOR_FD, ABI_IOCTL_INSPECT));
    struct inspection inspection = inspection_read(init);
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
        inspection_fail(
            "the release that recorded this run does not support this kind of inspection");
    inspection_reply(ABI_REPLY_DONE, status, NULL, 0);
    _exit(EXIT_FAILURE);
}
