#include "streams.h"

#include "builder_log.h"
#include "monitor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum { ROWS = 24, COLUMNS = 80, TERMINAL_PIECE = 4096 };

/* Any user may open it again through /dev/stdout and the like, also after a setuid(). */
void streams_open_pipe(int ends[2]) {
    MUST(pipe2(ends, O_CLOEXEC));
    MUST(fchmod(ends[0], DEFFILEMODE));
}

static void open_pipes(struct streams *streams, bool has_input) {
    int ends[2];
    struct abi_outputs outputs;
    for (size_t i = 0; i < LENGTH(outputs.descriptors); i++) {
        streams_open_pipe(ends);
        outputs.descriptors[i] = ends[0];
        streams->job_ends[STDOUT_FILENO + i] = ends[1];
    }
    MUST(ioctl(MONITOR_FD, ABI_IOCTL_OUTPUTS, &outputs));

    if (has_input) {
        streams_open_pipe(ends);
        MUST(ioctl(MONITOR_FD, ABI_IOCTL_INPUT, &ends[0]));
        close(ends[1]);
        streams->job_ends[STDIN_FILENO] = ends[0];
    } else {
        streams->job_ends[STDIN_FILENO] = (int)MUST(open("/dev/null", O_RDWR | O_CLOEXEC));
    }
}

void streams_open_terminal(struct streams *streams, const struct user *user) {
    int master = (int)MUST(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    MUST(unlockpt(master));
    MUST(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = ROWS, .ws_col = COLUMNS}));
    int slave = (int)MUST(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    MUST(fchown(slave, user->uid, (gid_t)-1));
    for (size_t i = 0; i < LENGTH(streams->job_ends); i++)
        streams->job_ends[i] = slave;
    streams->terminal = master;
}

void streams_start_typing(struct streams *streams) {
    streams->input = (int)MUST(fcntl(streams->terminal, F_DUPFD_CLOEXEC, 0));
    streams->end_marks = 1;
}

struct streams streams_open(const struct guest_job *job, const struct user *user) {
    struct streams streams = {.terminal = -1, .input = -1};
    bool has_input = job->header.flags & ABI_JOB_STDIN;
    if (!(job->header.flags & ABI_JOB_TTY)) {
        open_pipes(&streams, has_input);
        return streams;
    }
    streams_open_terminal(&streams, user);
    if (has_input)
        MUST(ioctl(MONITOR_FD, ABI_IOCTL_INPUT, &streams.job_ends[STDIN_FILENO]));
    return streams;
}

/* Returns false when the input must wait for the job to read. */
static bool feed_input(struct streams *streams) {
    char piece[TERMINAL_PIECE];
    size_t size = monitor_read(ABI_INPUT_STDIN, streams->input_offset, piece, sizeof piece);
    if (size > 0) {
        ssize_t written = write(streams->input, piece, size);
        if (written <= 0)
            return false;
        streams->input_offset += written;
        /* After an unfinished line, the first end-of-file character only sends the line. */
        streams->end_marks = piece[written - 1] == '\n' ? 1 : 2;
        return (size_t)written == size;
    }
    for (; streams->end_marks > 0; streams->end_marks--) {
        if (write(streams->input, &(char){CEOF}, 1) != 1)
            return false;
    }
    close(streams->input);
    streams->input = -1;
    return false;
}

void streams_pump(struct streams *streams) {
    while (streams->input >= 0 && feed_input(streams))
        continue;
    if (streams->terminal < 0)
        return;
    char piece[TERMINAL_PIECE];
    for (ssize_t size; (size = read(streams->terminal, piece, sizeof piece)) > 0;) {
        struct abi_request output = {
            .arguments = {STDOUT_FILENO}, .data = (uintptr_t)piece, .size = size};
        if (streams->is_log)
            builder_log(piece, size);
        else
            MUST(monitor_call(ABI_CALL_OUTPUT, output));
    }
}
