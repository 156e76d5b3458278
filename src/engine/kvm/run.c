/* Running the guest until it calls out. */
#include "base/memory.h"
#include "engine/kvm/kvm.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* KVM_SET_SIGNAL_MASK takes the kernel's set of signals, which is shorter than the C library's. */
struct signal_mask {
    uint32_t size;
    uint8_t set[8];
};

static void follow_thread(struct kvm *kvm) {
    sigset_t blocked;
    struct signal_mask mask = {.size = sizeof mask.set};
    if (kvm->ticker.thread == gettid())
        return;
    if (!ticker_start(&kvm->ticker, &blocked))
        error_errno(&kvm->failure, "cannot make a timer to watch the guest");
    memcpy(mask.set, &blocked, sizeof mask.set);
    kvm_ask(kvm, kvm->vcpu, KVM_SET_SIGNAL_MASK, &mask);
}

/* Returns whether the guest stopped for a reason of its own. */
static bool enter(struct kvm *kvm) {
    kvm->unfinished = false;
    if (ioctl(kvm->vcpu, KVM_RUN, 0) == 0)
        return true;
    if (errno != EINTR && errno != EAGAIN)
        error_errno(&kvm->failure, "KVM cannot run the guest");
    return false;
}

void kvm_run_finish(struct kvm *kvm) {
    if (!kvm->unfinished || kvm_has_failed(kvm))
        return;
    kvm->shared->immediate_exit = true;
    /* A string instruction may stop again for each element. */
    while (enter(kvm))
        continue;
    kvm->shared->immediate_exit = false;
}

/* KVM delivers what it is given whether or not the guest has interrupts on. */
static void offer_interrupt(struct kvm *kvm) {
    if (kvm->cpu.interrupt_waiting)
        kvm_run_finish(kvm); /* which ends the shadow of an STI just before */
    if (kvm->cpu.interrupt_waiting && kvm->shared->ready_for_interrupt_injection) {
        kvm_ask(kvm, kvm->vcpu, KVM_INTERRUPT,
                &(struct kvm_interrupt){cpu_take_interrupt(&kvm->cpu)});
        kvm->interrupts++;
    }
    kvm->shared->request_interrupt_window = kvm->cpu.interrupt_waiting;
}

static void serve_msr(struct kvm *kvm) {
    struct kvm_run *shared = kvm->shared;
    enum cpu_msr msr = cpu_find_msr(shared->msr.index);
    shared->msr.error = msr == MSRS || kvm_state_keeps(msr);
    if (shared->msr.error)
        return;
    if (shared->exit_reason == KVM_EXIT_X86_WRMSR)
        kvm->cpu.msr[msr] = shared->msr.data;
    else
        shared->msr.data = kvm->cpu.msr[msr];
}

static struct engine_exit port_exit(const struct kvm_run *shared) {
    struct engine_exit exit = {ENGINE_STOP_IN, shared->io.port, .size = shared->io.size};
    if (shared->io.direction == KVM_EXIT_IO_OUT) {
        exit.stop = ENGINE_STOP_OUT;
        memcpy(&exit.value, (const uint8_t *)shared + shared->io.data_offset, exit.size);
    }
    return exit;
}

/* Returns whether the exit is one for the machine. */
static bool serve(struct kvm *kvm, struct engine_exit *out) {
    struct kvm_run *shared = kvm->shared;
    kvm->exits++;
    switch (shared->exit_reason) {
    case KVM_EXIT_IO:
        kvm->unfinished = true;
        *out = port_exit(shared);
        return true;
    case KVM_EXIT_HLT:
        *out = (struct engine_exit){.stop = ENGINE_STOP_HALT};
        return !kvm->cpu.interrupt_waiting || !shared->if_flag;
    case KVM_EXIT_X86_RDMSR:
    case KVM_EXIT_X86_WRMSR:
        kvm->unfinished = true;
        serve_msr(kvm);
        break;
    case KVM_EXIT_MMIO: /* there is nothing outside memory */
        kvm->unfinished = true;
        memset(shared->mmio.data, UINT8_MAX, sizeof shared->mmio.data);
        break;
    case KVM_EXIT_SHUTDOWN:
        kvm->cpu.shut_down = true;
        break;
    case KVM_EXIT_IRQ_WINDOW_OPEN:
    case KVM_EXIT_SET_TPR:
    case KVM_EXIT_INTR:
        break;
    case KVM_EXIT_FAIL_ENTRY:
        error_set(&kvm->failure, "the CPU refused to enter the guest, for reason %#llx",
                  shared->fail_entry.hardware_entry_failure_reason);
        break;
    case KVM_EXIT_INTERNAL_ERROR:
        error_set(&kvm->failure, "KVM had internal error %u", shared->internal.suberror);
        break;
    default:
        error_set(&kvm->failure, "KVM stopped for unknown reason %u", shared->exit_reason);
        break;
    }
    return false;
}

struct engine_exit kvm_run(void *self, const struct engine_counts *limits UNUSED) {
    struct kvm *kvm = self;
    uint64_t first_tick_ns = 0;
    follow_thread(kvm);
    for (struct engine_exit exit;;) {
        if (kvm->cpu.shut_down)
            return (struct engine_exit){.stop = ENGINE_STOP_SHUTDOWN};
        if (atomic_exchange(&kvm->cancelled, false))
            return (struct engine_exit){.stop = ENGINE_STOP_CANCELLED};
        offer_interrupt(kvm);
        if (kvm_has_failed(kvm))
            return (struct engine_exit){ENGINE_STOP_FAILED, .failure = &kvm->failure};
        if (enter(kvm)) {
            if (serve(kvm, &exit))
                return exit;
            continue;
        }
        uint64_t now_ns = ticker_take();
        first_tick_ns = first_tick_ns ? first_tick_ns : now_ns;
        if (kvm->handoff_timeout_ns && now_ns - first_tick_ns > kvm->handoff_timeout_ns)
            return (struct engine_exit){.stop = ENGINE_STOP_TIMEOUT};
    }
}
