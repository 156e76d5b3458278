/* Executes an instruction that the CPU model refuses. Usage: illegal INSTRUCTION [HANDLER] */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sigjmp_buf probing;
static const char *handler;

static int is(const char *word, const char *wanted) {
    return strcmp(word, wanted) == 0;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    if (is(handler, "probe") || is(handler, "probe-and-fail") || is(handler, "probe-and-abort"))
        siglongjmp(probing, 1);
    if (is(handler, "report")) {
        dprintf(STDERR_FILENO, "crashed at pc=%p\n", info->si_addr);
        _exit(2);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void execute(const char *name) {
    if (is(name, "avx512"))
        __asm__ volatile("vpaddd %zmm2, %zmm1, %zmm0");
    if (is(name, "gfni"))
        __asm__ volatile("gf2p8mulb %xmm1, %xmm0");
    if (is(name, "trap"))
        __builtin_trap();
    if (is(name, "garbage"))
        __asm__ volatile(".byte 0xff, 0xff");
    if (is(name, "sent"))
        raise(SIGILL);
}

int main(int count, char **arguments) {
    if (count > 2) {
        handler = arguments[2];
        sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
                  NULL);
    }
    if (count > 1 && !sigsetjmp(probing, 1)) {
        execute(arguments[1]);
        return 0;
    }
    dprintf(STDOUT_FILENO, "caught SIGILL, so doing without\n");
    if (count > 2 && is(handler, "probe-and-abort"))
        abort();
    return count > 2 && is(handler, "probe-and-fail");
}
