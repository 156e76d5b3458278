/* The guest's memory is one slot, in which KVM logs the pages that the guest writes. */
#include "base/memory.h"
#include "engine/kvm/kvm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { WORD_BITS = 64 };

static size_t word_count(const struct kvm *kvm) {
    return (kvm->memory_size / PAGE_BYTES + WORD_BITS - 1) / WORD_BITS;
}

/* A size of 0 removes it. */
static void set_slot(struct kvm *kvm, uint64_t size) {
    struct kvm_userspace_memory_region region = {
        .flags = KVM_MEM_LOG_DIRTY_PAGES,
        .memory_size = size,
        .userspace_addr = (uintptr_t)kvm->memory,
    };
    kvm_ask(kvm, kvm->vm, KVM_SET_USER_MEMORY_REGION, &region);
}

bool kvm_memory_create(struct kvm *kvm, uint64_t size, struct error *err) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return error_errno(err, "cannot reserve the guest's memory");
    madvise(memory, size, MADV_DONTFORK);
    kvm->memory = memory;
    kvm->memory_size = size;
    kvm->written = memory_new(word_count(kvm), sizeof *kvm->written);
    kvm->logged = memory_new(word_count(kvm), sizeof *kvm->logged);
    set_slot(kvm, size);
    if (!kvm_has_failed(kvm))
        return true;
    *err = kvm->failure;
    return err->code == EEXIST &&
           error_hint(err, "this KVM keeps pages of its own just below 4 GiB: ask for less "
                           "--memory, or use --engine soft");
}

void kvm_memory_destroy(struct kvm *kvm) {
    if (kvm->memory)
        munmap(kvm->memory, kvm->memory_size);
    free(kvm->written);
    free(kvm->logged);
}

static void collect_log(struct kvm *kvm) {
    struct kvm_dirty_log log = {.dirty_bitmap = kvm->logged};
    kvm_ask(kvm, kvm->vm, KVM_GET_DIRTY_LOG, &log);
    for (size_t i = 0; i < word_count(kvm); i++)
        kvm->written[i] |= kvm->logged[i];
}

/* KVM does not see us write the guest's page tables, and loading the CR3 that is there already
 * flushes nothing. Removing the slot empties the TLB and any shadow page tables. */
void kvm_memory_flush(struct kvm *kvm) {
    collect_log(kvm);
    set_slot(kvm, 0);
    set_slot(kvm, kvm->memory_size);
}

const uint8_t *kvm_memory(const void *self, uint64_t address, uint64_t size) {
    const struct kvm *kvm = self;
    if (address > kvm->memory_size || size > kvm->memory_size - address)
        return NULL;
    return kvm->memory + address;
}

uint8_t *kvm_memory_writable(void *self, uint64_t address, uint64_t size) {
    struct kvm *kvm = self;
    if (!kvm_memory(kvm, address, size))
        return NULL;
    for (uint64_t page = address / PAGE_BYTES; page * PAGE_BYTES < address + size; page++)
        kvm->written[page / WORD_BITS] |= 1ULL << page % WORD_BITS;
    return kvm->memory + address;
}

/* We are not told of the guest's first use of a page, so all are fetched now. */
void kvm_memory_defer(void *self, const uint64_t *bitmap, struct engine_pager pager) {
    struct kvm *kvm = self;
    for (uint64_t page = 0; page < kvm->memory_size / PAGE_BYTES; page++)
        if (bitmap[page / WORD_BITS] >> page % WORD_BITS & 1)
            pager.fetch(pager.context, page, kvm->memory + page * PAGE_BYTES);
}

void kvm_memory_take_dirty(void *self, uint64_t *bitmap) {
    struct kvm *kvm = self;
    collect_log(kvm);
    for (size_t i = 0; i < word_count(kvm); i++)
        bitmap[i] |= kvm->written[i];
    memset(kvm->written, 0, word_count(kvm) * sizeof *kvm->written);
}

/* KVM_TRANSLATE would set accessed bits, and does not give the entry. */
bool kvm_memory_page_entry(const void *self, uint64_t address, uint64_t *physical,
                           uint64_t *entry) {
    struct kvm *kvm = (struct kvm *)self;
    struct kvm_sregs special = {0};
    if (!is_canonical(address) || kvm_ask(kvm, kvm->vcpu, KVM_GET_SREGS, &special) < 0)
        return false;
    *entry = special.cr3;
    unsigned level = PAGING_LEVELS + 1;
    do {
        uint64_t place = paging_entry_place(*entry & ENTRY_ADDRESS, address, --level);
        if (!kvm_memory(kvm, place, sizeof *entry))
            return false;
        memcpy(entry, kvm->memory + place, sizeof *entry);
        if (!(*entry & ENTRY_PRESENT))
            return false;
    } while (level > 1 && !(*entry & ENTRY_LARGE));
    uint64_t within = (1ULL << paging_shift(level)) - 1;
    *physical = (*entry & ENTRY_ADDRESS & ~within) | (address & within);
    return *physical < kvm->memory_size;
}
