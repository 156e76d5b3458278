#include "base/subprocess.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static void connect_stream(posix_spawn_file_actions_t *actions, int fd,
                           struct subprocess_stream stream) {
    if (stream.path)
        posix_spawn_file_actions_addopen(actions, fd, stream.path, O_RDWR, 0);
    else if (stream.fd)
        posix_spawn_file_actions_adddup2(actions, stream.fd, fd);
}

static void set_attributes(posix_spawnattr_t *attributes, enum subprocess_group group) {
    static const short group_flags[] = {
        [SUBPROCESS_NEW_GROUP] = POSIX_SPAWN_SETPGROUP,
        [SUBPROCESS_NEW_SESSION] = POSIX_SPAWN_SETSID,
    };
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(
        attributes, (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group_flags[group]));
}

bool subprocess_start(pid_t *child, const struct subprocess *request) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    set_attributes(&attributes, request->group);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    connect_stream(&actions, STDIN_FILENO, request->input);
    connect_stream(&actions, STDOUT_FILENO, request->output);
    connect_stream(&actions, STDERR_FILENO, request->errors);
    if (request->closes_other_fds)
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int error = posix_spawnp(child, request->program ?: request->words[0], &actions, &attributes,
                             request->words, request->environment ?: environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    return !error;
}

char *subprocess_bundle_starter(void) {
    /* The kernel gives the loader's address only if it loaded it for another program. */
    AUTO_FREE char *loader = getauxval(AT_BASE) ? NULL : realpath("/proc/self/exe", NULL);
    return loader ? memory_format("%s/start", dirname(loader)) : NULL;
}
