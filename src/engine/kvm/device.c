/* Making the virtual machine. Documentation/virt/kvm/api.rst in Linux describes each request. */
#include "base/memory.h"
#include "engine/kvm/host.h"
#include "engine/kvm/kvm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Three pages that only Intel's CPUs without "unrestricted guest" use, to imitate real mode. */
#define REAL_MODE_TSS 0xfffbd000UL

#define CAPABILITY(name)                                                                           \
    { name, #name }

static const struct {
    int number;
    const char *name;
} capabilities[] = {
    CAPABILITY(KVM_CAP_USER_MEMORY),
    CAPABILITY(KVM_CAP_SET_TSS_ADDR),
    CAPABILITY(KVM_CAP_EXT_CPUID),
    CAPABILITY(KVM_CAP_XSAVE),
    CAPABILITY(KVM_CAP_XCRS),
    CAPABILITY(KVM_CAP_DEBUGREGS),
    CAPABILITY(KVM_CAP_VCPU_EVENTS),
    CAPABILITY(KVM_CAP_IMMEDIATE_EXIT),
    CAPABILITY(KVM_CAP_X86_USER_SPACE_MSR),
    CAPABILITY(KVM_CAP_X86_MSR_FILTER),
};

int kvm_device_ask(struct kvm *kvm, int fd, unsigned long request, const char *name,
                   const void *argument) {
    int result = -1;
    while (!kvm_has_failed(kvm) && (result = ioctl(fd, request, argument)) < 0)
        if (errno != EINTR)
            error_errno(&kvm->failure, "KVM refused %s", name);
    return result;
}

static bool check_device(int device, struct error *err) {
    if (ioctl(device, KVM_GET_API_VERSION, 0) != KVM_API_VERSION)
        return error_set(err, KVM_DEVICE " does not have version %d of KVM's interface",
                         KVM_API_VERSION);
    for (size_t i = 0; i < ARRAY_LENGTH(capabilities); i++) {
        if (ioctl(device, KVM_CHECK_EXTENSION, capabilities[i].number) <= 0) {
            error_set(err, "this machine's KVM lacks %s", capabilities[i].name);
            return error_hint(err, "use Linux 5.10 or later, or --engine soft");
        }
    }
    return true;
}

/* Any other MSR stops the guest, so none shows the host, and none appears with a newer KVM. */
static void filter_msrs(struct kvm *kvm) {
    _Static_assert(MSRS <= KVM_MSR_FILTER_MAX_RANGES, "each has a range of its own");
    struct kvm_enable_cap exits = {
        .cap = KVM_CAP_X86_USER_SPACE_MSR,
        .args = {KVM_MSR_EXIT_REASON_FILTER | KVM_MSR_EXIT_REASON_UNKNOWN},
    };
    uint64_t allowed = 1; /* KVM reads whole words */
    struct kvm_msr_filter filter = {.flags = KVM_MSR_FILTER_DEFAULT_DENY};
    size_t count = 0;
    for (enum cpu_msr msr = 0; msr < MSRS; msr++)
        if (kvm_state_keeps(msr))
            filter.ranges[count++] =
                (struct kvm_msr_filter_range){KVM_MSR_FILTER_READ | KVM_MSR_FILTER_WRITE, 1,
                                              cpu_msrs[msr].number, (uint8_t *)&allowed};
    kvm_ask(kvm, kvm->vm, KVM_ENABLE_CAP, &exits);
    kvm_ask(kvm, kvm->vm, KVM_X86_SET_MSR_FILTER, &filter);
}

static void set_cpuid(struct kvm *kvm, enum cpu_model model) {
    struct cpuid_leaf leaves[CPUID_MAX_LEAVES];
    AUTO_FREE struct kvm_cpuid2 *table =
        memory_new(1, sizeof *table + CPUID_MAX_LEAVES * sizeof *table->entries);
    table->nent = (uint32_t)cpu_model_leaves(model, leaves);
    for (size_t i = 0; i < table->nent; i++) {
        const struct cpuid_leaf *leaf = &leaves[i];
        bool indexed = leaf->subleaf != CPUID_ANY_SUBLEAF;
        table->entries[i] = (struct kvm_cpuid_entry2){
            .function = leaf->number,
            .index = indexed ? (uint32_t)leaf->subleaf : 0,
            .flags = indexed ? KVM_CPUID_FLAG_SIGNIFCANT_INDEX : 0,
            .eax = leaf->values[0],
            .ebx = leaf->values[1],
            .ecx = leaf->values[2],
            .edx = leaf->values[3],
        };
    }
    kvm_ask(kvm, kvm->vcpu, KVM_SET_CPUID2, table);
}

static bool make_machine(struct kvm *kvm, int device, enum cpu_model model, struct error *err) {
    kvm->vm = kvm_ask(kvm, device, KVM_CREATE_VM, NULL);
    kvm_ask(kvm, kvm->vm, KVM_SET_TSS_ADDR, (const void *)REAL_MODE_TSS);
    filter_msrs(kvm);
    kvm->vcpu = kvm_ask(kvm, kvm->vm, KVM_CREATE_VCPU, NULL);
    set_cpuid(kvm, model);
    int size = kvm_ask(kvm, device, KVM_GET_VCPU_MMAP_SIZE, NULL);
    if (size < 0) {
        *err = kvm->failure;
        return err->code == EBUSY &&
               error_hint(err, "another hypervisor, such as VirtualBox, may be using the CPU");
    }
    void *shared = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, kvm->vcpu, 0);
    if (shared == MAP_FAILED)
        return error_errno(err, "cannot map KVM's virtual CPU");
    kvm->shared = shared;
    kvm->shared_size = (size_t)size;
    return true;
}

bool kvm_device_open(struct kvm *kvm, enum cpu_model model, struct error *err) {
    kvm->vm = kvm->vcpu = -1;
    /* The models ask of the host what the translator does. */
    if (!kvm_host_check(model, err) || !engine_check_host(err))
        return false;
    int device = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
    if (device < 0)
        return error_errno(err, "cannot open " KVM_DEVICE);
    bool ok = check_device(device, err) && make_machine(kvm, device, model, err);
    close(device);
    return ok;
}

void kvm_device_close(struct kvm *kvm) {
    if (kvm->shared)
        munmap(kvm->shared, kvm->shared_size);
    if (kvm->vcpu >= 0)
        close(kvm->vcpu);
    if (kvm->vm >= 0)
        close(kvm->vm);
}
