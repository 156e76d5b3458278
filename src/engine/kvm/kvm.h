/* What the files of the KVM engine share. It is one virtual CPU with no interrupt controller, timer
 * or performance counters in the host's kernel, so nothing happens to it unless we make it. */
#pragma once

#include "engine/cpu.h"
#include "engine/kvm/ticker.h"

#include <linux/kvm.h>
#include <stdatomic.h>

struct kvm {
    int vm, vcpu; /* descriptors, or -1 */
    struct kvm_run *shared;
    size_t shared_size;
    /* The first request that the host refused. After one, no more are made and every run fails. */
    struct error failure;

    uint8_t *memory;
    uint64_t memory_size;
    uint64_t *written; /* a bit for each page; KVM's own log has more */
    uint64_t *logged;  /* room for that log */

    /* The waiting interrupts, `shut_down` and the MSRs that KVM does not keep are always here. The
     * rest is as of the last kvm_state_fetch() or kvm_state_put(). */
    struct cpu cpu;
    struct cpu_extras extras;
    bool unfinished; /* the instruction that stopped the last run is still to be completed */

    struct ticker ticker;
    uint64_t handoff_timeout_ns;
    atomic_bool cancelled;
    uint64_t exits, interrupts;
};

static inline bool kvm_has_failed(const struct kvm *kvm) {
    return *kvm->failure.message;
}

/* device.c */
bool kvm_device_open(struct kvm *kvm, enum cpu_model model, struct error *err);
void kvm_device_close(struct kvm *kvm);
/* Returns the ioctl's result, which is negative once there is a failure. */
#define kvm_ask(kvm, fd, request, argument) kvm_device_ask(kvm, fd, request, #request, argument)
int kvm_device_ask(struct kvm *kvm, int fd, unsigned long request, const char *name,
                   const void *argument);

/* memory.c. Those that take `self` are the seam's. */
bool kvm_memory_create(struct kvm *kvm, uint64_t size, struct error *err);
void kvm_memory_destroy(struct kvm *kvm);
/* Drops every translation that the CPU or KVM has cached. */
void kvm_memory_flush(struct kvm *kvm);
const uint8_t *kvm_memory(const void *self, uint64_t address, uint64_t size);
uint8_t *kvm_memory_writable(void *self, uint64_t address, uint64_t size);
void kvm_memory_defer(void *self, const uint64_t *bitmap, struct engine_pager pager);
void kvm_memory_take_dirty(void *self, uint64_t *bitmap);
bool kvm_memory_page_entry(const void *self, uint64_t address, uint64_t *physical, uint64_t *entry);

/* state.c */
/* Whether the guest reaches this MSR without stopping. We answer for the others. */
static inline bool kvm_state_keeps(enum cpu_msr msr) {
    return msr != MSR_MISC_ENABLE && msr != MSR_MICROCODE && msr != MSR_DEBUG_CONTROL;
}

void kvm_state_fetch(struct kvm *kvm);
/* Fetches only what cpu_get_registers() reads. */
void kvm_state_fetch_registers(struct kvm *kvm);
void kvm_state_put(struct kvm *kvm);

/* run.c */
struct engine_exit kvm_run(void *self, const struct engine_counts *limits);
/* Completes the last instruction, and executes no other. */
void kvm_run_finish(struct kvm *kvm);
