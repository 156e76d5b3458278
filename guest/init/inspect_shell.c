#include "inspect_shell.h"

#include "command.h"
#include "inspect_view.h"
#include "monitor.h"
#include "streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct relay {
    struct streams streams;
    int outputs[2];   /* each is -1 if there is none, or none any more */
    bool input_waits; /* for room */
};

static struct relay open_relay(const struct inspection *inspection, const struct view *view) {
    struct relay relay = {.streams = {.terminal = -1}, .outputs = {-1, -1}};
    if (inspection->header.flags & ABI_SHELL_TERMINAL) {
        streams_open_terminal(&relay.streams, &view->user);
        streams_start_typing(&relay.streams);
        relay.outputs[0] = relay.streams.terminal;
        return relay;
    }
    for (int fd = 0; fd < (int)LENGTH(relay.streams.job_ends); fd++) {
        int ends[2];
        streams_open_pipe(ends);
        bool is_input = fd == STDIN_FILENO;
        relay.streams.job_ends[fd] = ends[!is_input];
        *(is_input ? &relay.streams.input : &relay.outputs[fd - 1]) = ends[is_input];
        MUST(fcntl(ends[is_input], F_SETFL, O_NONBLOCK));
    }
    return relay;
}

/* Returns -1 if the monitor has none. */
static int load_toolbox(void) {
    static char piece[PIECE_SIZE];
    int fd = (int)MUST(memfd_create("busybox", MFD_CLOEXEC));
    uint64_t offset = 0;
    for (size_t size; (size = monitor_read(ABI_INPUT_TOOLBOX, offset, piece, sizeof piece));) {
        if (write(fd, piece, size) != (ssize_t)size)
            inspection_fail("cannot bring BusyBox in");
        offset += size;
    }
    return offset > 0 ? fd : -1;
}

static bool is_applet(int toolbox, const char *name) {
    int ends[2];
    MUST(pipe2(ends, O_CLOEXEC));
    pid_t child = (pid_t)MUST(fork());
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        fexecve(toolbox, (char *[]){"busybox", "--list", NULL}, environ);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *list = fdopen(ends[0], "re");
    bool found = false;
    for (char line[MESSAGE_SIZE]; list && fgets(line, sizeof line, list);)
        found |= strcspn(line, "\n") == strlen(name) && strncmp(line, name, strlen(name)) == 0;
    if (list)
        fclose(list);
    waitpid(child, NULL, 0);
    return found;
}

/* BusyBox replaces a program that the root lacks. Its shell has all the others built in. */
static void try_toolbox(char **arguments) {
    const char *name = arguments[0];
    static const char *const folders[] = {"/bin/", "/usr/bin/"};
    for (size_t i = 0; i < LENGTH(folders); i++) {
        if (strncmp(name, folders[i], strlen(folders[i])) == 0)
            name += strlen(folders[i]);
    }
    int toolbox = strchr(name, '/') ? -1 : load_toolbox();
    if (toolbox >= 0 && (strcmp(name, "sh") == 0 || is_applet(toolbox, name)))
        fexecve(toolbox, arguments, environ);
}

static _Noreturn void become_shell(const struct inspection *inspection, const struct view *view,
                                   const struct streams *streams) {
    signal(SIGPIPE, SIG_DFL);
    command_attach(streams);
    view_become(view);
    for (char **entry = inspection->environment; *entry; entry++)
        putenv(*entry);

    char **arguments = inspection->arguments;
    char *shell[] = {NULL, "bash", NULL};
    struct start_failure failure = {0};
    if (!arguments[0]) {
        arguments = shell + 1;
        command_execute(arguments, &failure);
        arguments[0] = "sh";
        failure.message[0] = '\0';
    }
    int status = command_execute(arguments, &failure);
    if (status == EXIT_NOT_FOUND || arguments == shell + 1)
        try_toolbox(arguments);
    dprintf(STDERR_FILENO, "rewind: %s\n", failure.message);
    _exit(status);
}

static void close_input(struct relay *relay) {
    close(relay->streams.input);
    relay->streams.input = -1;
}

static void pass_input(struct relay *relay) {
    static char piece[PIECE_SIZE];
    struct streams *streams = &relay->streams;
    /* Asked first, so that no input can slip in between the last read and the end. */
    union abi_terminal terminal;
    terminal.answer = monitor_call(ABI_CALL_TERMINAL, (struct abi_request){0});
    if (streams->terminal >= 0 && terminal.rows > 0)
        ioctl(streams->terminal, TIOCSWINSZ,
              &(struct winsize){.ws_row = terminal.rows, .ws_col = terminal.columns});

    relay->input_waits = false;
    while (streams->input >= 0 && !relay->input_waits) {
        size_t size = monitor_read(ABI_INPUT_TYPED, streams->input_offset, piece, sizeof piece);
        if (size == 0 && !terminal.input_ended)
            return;
        ssize_t written = size > 0 ? write(streams->input, piece, size) : 0;
        if (written > 0)
            streams->input_offset += written;
        else if (written < 0 && errno == EAGAIN)
            relay->input_waits = true;
        else
            close_input(relay);
    }
}

/* Returns whether there may be more at once. */
static bool pass_output(struct relay *relay, size_t stream) {
    static char piece[PIECE_SIZE];
    int *fd = &relay->outputs[stream];
    ssize_t size = *fd < 0 ? 0 : read(*fd, piece, sizeof piece);
    if (size > 0)
        inspection_reply(ABI_REPLY_DATA, STDOUT_FILENO + stream, piece, size);
    else if (size == 0 || errno != EAGAIN)
        *fd = -1;
    return size > 0;
}

static bool has_ended(int children, pid_t shell, int *status) {
    struct signalfd_siginfo signal;
    while (read(children, &signal, sizeof signal) > 0)
        continue;
    /* The job's own zombies are left as they were. */
    return waitpid(shell, status, WNOHANG) == shell;
}

int inspect_shell(const struct inspection *inspection, const struct view *view) {
    signal(SIGPIPE, SIG_IGN);
    struct relay relay = open_relay(inspection, view);
    pass_input(&relay);
    pid_t shell = fork();
    if (shell < 0)
        inspection_fail("cannot start a process");
    if (shell == 0)
        become_shell(inspection, view, &relay.streams);
    for (size_t i = 0; relay.streams.terminal < 0 && i < LENGTH(relay.streams.job_ends); i++)
        close(relay.streams.job_ends[i]);

    enum { OUTPUT, ERRORS, CHILDREN, MONITOR, INPUT };
    for (int status = 0;;) {
        struct pollfd watched[] = {
            [OUTPUT] = {relay.outputs[OUTPUT], POLLIN, 0},
            [ERRORS] = {relay.outputs[ERRORS], POLLIN, 0},
            [CHILDREN] = {inspection->init->children, POLLIN, 0},
            [MONITOR] = {MONITOR_FD, POLLPRI, 0},
            [INPUT] = {relay.input_waits ? relay.streams.input : -1, POLLOUT, 0},
        };
        poll(watched, LENGTH(watched), -1);
        if (watched[MONITOR].revents)
            MUST(ioctl(MONITOR_FD, ABI_IOCTL_INSPECT));
        if (watched[MONITOR].revents || watched[INPUT].revents)
            pass_input(&relay);
        bool ended = watched[CHILDREN].revents && has_ended(watched[CHILDREN].fd, shell, &status);
        /* What it left in the background could otherwise write for ever. */
        if (ended)
            kill(-shell, SIGKILL);
        for (size_t stream = OUTPUT; stream <= ERRORS; stream++) {
            while ((ended || watched[stream].revents) && pass_output(&relay, stream) && ended)
                continue;
        }
        if (ended)
            return status;
    }
}
