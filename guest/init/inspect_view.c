#include "inspect_view.h"

#include "monitor.h"
#include "waits.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DECIMAL = 10 };

/* All but the user namespace, in which init would lose its powers. */
static const char *const namespaces[] = {"ns/cgroup", "ns/ipc",  "ns/uts", "ns/net",
                                         "ns/pid",    "ns/time", "ns/mnt"};

/* A process outlives its first thread, whose entry in /proc is then empty. */
static unsigned find_live_thread(unsigned pid) {
    bool exists = false;
    for (struct abi_thread thread = {0}; waits_next_thread(&thread);) {
        if (thread.pid != pid && thread.tid != pid)
            continue;
        if (thread.state != ABI_THREAD_ZOMBIE)
            return thread.tid;
        exists = true;
    }
    errno = 0;
    if (pid != 1)
        inspection_fail(exists ? "process %u has already exited at this step"
                               : "there is no process %u at this step",
                        pid);
    return pid;
}

static int open_part(const struct inspection *inspection, unsigned tid, const char *name) {
    int fd = inspection_open_proc(inspection, tid, name, O_RDONLY);
    if (fd < 0)
        inspection_fail("process %u is exiting at this step: cannot open /proc/%u/%s", tid, tid,
                        name);
    return fd;
}

/* Returns -1 if init is in it already. */
static int open_namespace(const struct inspection *inspection, unsigned tid, const char *name) {
    int theirs = open_part(inspection, tid, name);
    int ours = open_part(inspection, 1, name);
    struct stat first;
    struct stat second;
    MUST(fstat(theirs, &first));
    MUST(fstat(ours, &second));
    close(ours);
    if (first.st_ino != second.st_ino)
        return theirs;
    close(theirs);
    return -1;
}

static FILE *open_text(const struct inspection *inspection, unsigned tid, const char *name) {
    FILE *file = fdopen(open_part(inspection, tid, name), "r");
    if (!file)
        inspection_fail("cannot read /proc/%u/%s", tid, name);
    return file;
}

static char **read_environment(const struct inspection *inspection, unsigned tid) {
    FILE *file = open_text(inspection, tid, "environ");
    clearenv();
    for (;;) {
        char *entry = NULL;
        size_t capacity = 0;
        if (getdelim(&entry, &capacity, '\0', file) <= 0) {
            free(entry);
            break;
        }
        if (strchr(entry, '='))
            putenv(entry);
    }
    fclose(file);
    return environ;
}

/* A line of `status` has the real id, and then the effective one. */
static unsigned effective_id(char *numbers) {
    (void)strtoul(numbers, &numbers, DECIMAL);
    return strtoul(numbers, NULL, DECIMAL);
}

static struct user read_user(const struct inspection *inspection, unsigned tid) {
    static gid_t groups[NGROUPS_MAX];
    struct user user = {.groups = groups};
    FILE *file = open_text(inspection, tid, "status");
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        char *rest = line;
        const char *name = strsep(&rest, ":");
        if (strcmp(name, "Uid") == 0)
            user.uid = effective_id(rest);
        else if (strcmp(name, "Gid") == 0)
            user.gid = effective_id(rest);
        while (strcmp(name, "Groups") == 0 && rest[strspn(rest, " \t\n")])
            groups[user.group_count++] = strtoul(rest, &rest, DECIMAL);
    }
    free(line);
    fclose(file);
    return user;
}

static struct view enter_process(const struct inspection *inspection, unsigned tid) {
    struct view view = {
        .user = read_user(inspection, tid),
        .environment = read_environment(inspection, tid),
        .user_namespace = open_namespace(inspection, tid, "ns/user"),
    };
    int root = open_part(inspection, tid, "root");
    int directory = open_part(inspection, tid, "cwd");
    /* Init is born sharing its root with the kernel's threads, which setns() refuses. */
    MUST(unshare(CLONE_FS));
    for (size_t i = 0; i < LENGTH(namespaces); i++) {
        int fd = open_namespace(inspection, tid, namespaces[i]);
        if (fd >= 0 && setns(fd, 0) < 0)
            inspection_fail("cannot enter /proc/%u/%s", tid, namespaces[i]);
    }
    if (fchdir(root) < 0 || chroot(".") < 0 || fchdir(directory) < 0)
        inspection_fail("cannot enter the directory of process %u", tid);
    return view;
}

struct view view_enter(const struct inspection *inspection) {
    if (inspection->header.pid)
        return enter_process(inspection, find_live_thread(inspection->header.pid));
    const struct init_state *init = inspection->init;
    /* The job may have removed its directory, or never have had one. */
    bool is_lost = chdir(init->job.directory) < 0;
    if (is_lost)
        MUST(chdir("/"));
    environ = init->job.environment;
    setenv("HOME", init->user.home, false);
    return (struct view){init->user, environ, -1, is_lost ? init->job.directory : NULL};
}

/* Ids are given as init's namespace numbers them, so they are set before that is left. Leaving it
 * takes capabilities, which the change of user would drop. Exec takes them away again. */
void view_become(const struct view *view) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct powers[_LINUX_CAPABILITY_U32S_3];
    const struct user *user = &view->user;
    bool leaves = view->user_namespace >= 0;
    if (syscall(SYS_capget, &header, powers) < 0 || prctl(PR_SET_KEEPCAPS, leaves) < 0 ||
        setgroups(user->group_count, user->groups) < 0 || setgid(user->gid) < 0 ||
        setuid(user->uid) < 0)
        inspection_fail("cannot become user %u", user->uid);
    if (leaves && (syscall(SYS_capset, &header, powers) < 0 || setns(view->user_namespace, 0) < 0))
        inspection_fail("cannot enter the process's user namespace");
    environ = view->environment;
}
