#include "builder.h"

#include "builder_outputs.h"
#include "command.h"
#include "explain.h"
#include "guest/nix.h"
#include "monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#define SANDBOX_HOST_NAME "localhost"
#define UNBOUND_WORKER "kworker/u"

enum { SHORT_PATH = 32, FIRST_JOB_PID = 100, MEMORY_MAJOR = 1, TERMINAL_MAJOR = 5 };
enum { CALL_FCHMODAT2 = 452 }; /* newer than Debian's headers */

static const struct {
    const char *path;
    unsigned major, minor;
} devices[] = {
    {"/dev/null", MEMORY_MAJOR, 3},    {"/dev/zero", MEMORY_MAJOR, 5},
    {"/dev/full", MEMORY_MAJOR, 7},    {"/dev/random", MEMORY_MAJOR, 8},
    {"/dev/urandom", MEMORY_MAJOR, 9}, {"/dev/tty", TERMINAL_MAJOR, 0},
};

static const struct {
    const char *path, *target;
} links[] = {
    {"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
    {"/dev/ptmx", "/dev/pts/ptmx"},
};

/* What a new network namespace starts with. */
static const struct {
    const char *path, *value;
} settings[] = {
    {"/proc/sys/net/ipv4/ip_unprivileged_port_start", "1024"},
    {"/proc/sys/net/ipv4/ping_group_range", "1 0"},
};

/* The log is no controlling terminal, has no size, and changes no byte. */
static struct streams open_log(void) {
    int master = (int)MUST(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    MUST(unlockpt(master));
    int slave = (int)MUST(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    MUST(fchmod(slave, DEFFILEMODE));
    struct termios modes;
    MUST(tcgetattr(slave, &modes));
    cfmakeraw(&modes);
    MUST(tcsetattr(slave, TCSANOW, &modes));
    return (struct streams){
        .job_ends = {-1, slave, slave}, .terminal = master, .input = -1, .is_log = true};
}

/* A kernel worker carries a terminal's bytes across. If it had to wait for its turn, a phase could
 * be well under way before it was marked. */
static void hasten_terminals(void) {
    for (pid_t pid = 2; pid < FIRST_JOB_PID; pid++) {
        char path[SHORT_PATH];
        char name[sizeof UNBOUND_WORKER] = "";
        snprintf(path, sizeof path, "/proc/%d/comm", pid);
        int fd = open(path, O_RDONLY);
        if (fd < 0)
            continue;
        if (read(fd, name, sizeof name - 1) > 0 && strcmp(name, UNBOUND_WORKER) == 0)
            sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
        close(fd);
    }
}

static void replace_devices(void) {
    MUST(umount2("/dev", MNT_DETACH));
    MUST(mount("none", "/dev", "tmpfs", MS_NOSUID, "mode=755"));
    for (size_t i = 0; i < LENGTH(devices); i++) {
        MUST(mknod(devices[i].path, S_IFCHR, makedev(devices[i].major, devices[i].minor)));
        MUST(chmod(devices[i].path, DEFFILEMODE));
    }
    for (size_t i = 0; i < LENGTH(links); i++)
        MUST(symlink(links[i].target, links[i].path));
    MUST(mkdir("/dev/pts", 0755));
    MUST(mount("none", "/dev/pts", "devpts", 0, "mode=620,ptmxmode=666"));
    MUST(mkdir("/dev/shm", 0755));
    MUST(mount("none", "/dev/shm", "tmpfs", 0, "size=50%"));
}

static void add_monitor_device(void) {
    struct stat device;
    MUST(fstat(MONITOR_FD, &device));
    MUST(mknod("/dev/" ABI_DEVICE_NAME, S_IFCHR, device.st_rdev));
    MUST(chmod("/dev/" ABI_DEVICE_NAME, DEFFILEMODE));
}

static void reset_network(void) {
    int fd = (int)MUST(socket(AF_INET, SOCK_DGRAM, 0));
    MUST(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo:1"}));
    close(fd);
    for (size_t i = 0; i < LENGTH(settings); i++) {
        fd = (int)MUST(open(settings[i].path, O_WRONLY));
        MUST(write(fd, settings[i].value, strlen(settings[i].value)));
        close(fd);
    }
    MUST(sethostname(SANDBOX_HOST_NAME, strlen(SANDBOX_HOST_NAME)));
}

static struct { bool getxattr, listxattr; } refused;

struct streams builder_prepare(const struct guest_job *job) {
    struct streams streams = open_log();
    builder_take_outputs();
    refused.getxattr = unlink(ABI_NIX_NO_GETXATTR) == 0;
    refused.listxattr = unlink(ABI_NIX_NO_LISTXATTR) == 0;
    hasten_terminals();
    replace_devices();
    if (job->header.flags & ABI_JOB_AGENTS)
        add_monitor_device();
    streams.job_ends[STDIN_FILENO] = (int)MUST(open("/dev/null", O_RDWR | O_CLOEXEC));
    reset_network();
    MUST(umount2("/sys", MNT_DETACH));
    MUST(rmdir("/sys"));
    return streams;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(answer) BPF_STMT(BPF_RET | BPF_K, answer)
#define REFUSE_CALL_IF(is_refused, call)                                                           \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        ANSWER((is_refused) ? SECCOMP_RET_ERRNO | ENOTSUP : SECCOMP_RET_ALLOW)
#define REFUSE_CALL(call) REFUSE_CALL_IF(true, call)
#define REFUSE_SETID(call, mode)                                                                   \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[mode]),                             \
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, S_ISUID | S_ISGID, 0, 1),                             \
        ANSWER(SECCOMP_RET_ERRNO | EPERM), ANSWER(SECCOMP_RET_ALLOW)

/* A store can hold neither setuid bits nor extended attributes, so Nix lets no builder set them.
 * Later releases do not let it read attributes either. */
static void filter_system_calls(void) {
    struct sock_filter rules[] = {
        LOAD(nr),
        REFUSE_CALL(SYS_setxattr),
        REFUSE_CALL(SYS_lsetxattr),
        REFUSE_CALL(SYS_fsetxattr),
        REFUSE_CALL_IF(refused.getxattr, SYS_getxattr),
        REFUSE_CALL_IF(refused.getxattr, SYS_lgetxattr),
        REFUSE_CALL_IF(refused.getxattr, SYS_fgetxattr),
        REFUSE_CALL_IF(refused.listxattr, SYS_listxattr),
        REFUSE_CALL_IF(refused.listxattr, SYS_llistxattr),
        REFUSE_CALL_IF(refused.listxattr, SYS_flistxattr),
        REFUSE_SETID(SYS_chmod, 1),
        REFUSE_SETID(SYS_fchmod, 1),
        REFUSE_SETID(SYS_fchmodat, 2),
        REFUSE_SETID(CALL_FCHMODAT2, 2),
        ANSWER(SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(rules), rules});
}

_Noreturn void builder_become(const struct guest_job *job, const struct user *user,
                              const struct streams *streams, struct start_failure *failure) {
    struct streams plain = *streams;
    plain.terminal = -1;
    command_attach(&plain);
    personality(ADDR_NO_RANDOMIZE);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, RLIM_INFINITY});
    filter_system_calls();
    if (mount("none", "/proc", "proc", 0, NULL) < 0 ||
        setgroups(user->group_count, user->groups) < 0 || setgid(user->gid) < 0 ||
        setuid(user->uid) < 0 || chdir(job->directory) < 0) {
        snprintf(failure->message, sizeof failure->message, "cannot enter the sandbox: %s",
                 strerror(errno));
        _exit(EXIT_CANNOT_RUN);
    }
    const char *path = job->arguments[0];
    job->arguments[0] = basename(path);
    execve(path, job->arguments, job->environment);
    _exit(explain_exec(path, errno, failure));
}

/* The builder's /proc is in a mount namespace of its own, so that a shell still has init's. */
pid_t builder_fork(const struct guest_job *job) {
    long own_pids = job->header.flags & ABI_JOB_AGENTS ? 0 : CLONE_NEWPID;
    return (pid_t)MUST(syscall(SYS_clone, own_pids | CLONE_NEWNS | SIGCHLD, 0L, 0L, 0L, 0L));
}
