#include "engine/soft/host_fault.h"

#include "engine/soft/soft.h"

#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

static const int signals[] = {SIGFPE, SIGSEGV, SIGBUS, SIGILL};

/* Signal handlers belong to the process, so these cannot be an engine's. */
static struct sigaction earlier[ARRAY_LENGTH(signals)];
static pthread_once_t installed = PTHREAD_ONCE_INIT;
static _Thread_local struct soft *running;

static uint8_t vector_of(int signal, const siginfo_t *info, const greg_t *registers) {
    if (signal == SIGILL)
        return VECTOR_INVALID_OPCODE;
    if (signal != SIGFPE)
        return VECTOR_PROTECTION;
    if (info->si_code == FPE_INTDIV || info->si_code == FPE_INTOVF)
        return VECTOR_DIVIDE;
    return registers[REG_TRAPNO] == VECTOR_X87 ? VECTOR_X87 : VECTOR_SIMD;
}

static void pass_on(int signal, const siginfo_t *info) {
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        if (signals[i] == signal)
            sigaction(signal, &earlier[i], NULL);
    if (info->si_code <= 0) /* it was sent, so returning would not raise it again */
        raise(signal);
}

/* Makes it look as if the faulting instruction had been a call to trampoline_exit. The stack is
 * the thread's own, and translated code keeps nothing below rsp. */
static void on_signal(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const struct exit_site *site = NULL;
    if (running && info->si_code > 0)
        site = code_cache_find_trap(&running->code, (const uint8_t *)registers[REG_RIP]);
    if (!site || registers[REG_TRAPNO] == VECTOR_PAGE_FAULT) {
        pass_on(signal, info);
        return;
    }
    running->fault = (struct fault){vector_of(signal, info, registers), 0};
    registers[REG_RSP] -= (greg_t)sizeof(void *);
    *(const struct exit_site **)registers[REG_RSP] = site;
    registers[REG_RIP] = (greg_t)trampoline_exit;
}

static void install(void) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        sigaction(signals[i], &action, &earlier[i]);
}

void host_fault_install(void) {
    pthread_once(&installed, install);
    /* Whoever started us may have left them blocked, and Linux then kills instead of delivering. */
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        sigaddset(&set, signals[i]);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void host_fault_attach(struct soft *engine) {
    running = engine;
}
