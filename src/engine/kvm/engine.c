/* The engine seam, on KVM. */
#include "base/memory.h"
#include "engine/kvm/kvm.h"
#include "engine/operations.h"

#include <stdlib.h>
#include <string.h>

static void kvm_destroy(void *self) {
    struct kvm *kvm = self;
    ticker_stop(&kvm->ticker);
    kvm_device_close(kvm);
    kvm_memory_destroy(kvm);
    free(kvm);
}

static bool kvm_create(void **out, const struct engine_config *config, struct error *err) {
    struct kvm *kvm = memory_new(1, sizeof *kvm);
    kvm->handoff_timeout_ns = config->handoff_timeout_ns;
    if (!kvm_device_open(kvm, config->cpu_model, err) ||
        !kvm_memory_create(kvm, config->memory_size, err)) {
        kvm_destroy(kvm);
        return false;
    }
    cpu_reset(&kvm->cpu);
    *out = kvm;
    return true;
}

static void kvm_enter(void *self, const struct engine_entry *entry) {
    struct kvm *kvm = self;
    cpu_enter(&kvm->cpu, entry);
    kvm->extras = (struct cpu_extras){0};
    kvm_state_put(kvm);
}

/* Only IN asks. */
static void kvm_answer(void *self, uint64_t value) {
    struct kvm_run *shared = ((struct kvm *)self)->shared;
    uint8_t *data = (uint8_t *)shared + shared->io.data_offset;
    for (size_t i = 0; i < shared->io.count; i++)
        memcpy(data + i * shared->io.size, &value, shared->io.size);
}

static void kvm_interrupt(void *self, uint8_t vector) {
    cpu_interrupt(&((struct kvm *)self)->cpu, vector);
}

static bool kvm_interrupt_pending(const void *self) {
    return ((const struct kvm *)self)->cpu.interrupt_waiting;
}

static void kvm_cancel(void *self) {
    atomic_store(&((struct kvm *)self)->cancelled, true);
}

static struct engine_counts kvm_counts(const void *self UNUSED) {
    return (struct engine_counts){0};
}

static void kvm_registers(void *self, struct engine_registers *out) {
    struct kvm *kvm = self;
    kvm_state_fetch_registers(kvm);
    cpu_get_registers(&kvm->cpu, out);
}

static void kvm_set_registers(void *self, const struct engine_registers *registers) {
    struct kvm *kvm = self;
    kvm_state_fetch(kvm);
    cpu_set_registers(&kvm->cpu, registers);
    kvm_state_put(kvm);
}

static void kvm_save(void *self, struct buffer *out) {
    struct kvm *kvm = self;
    kvm_state_fetch(kvm);
    buffer_append(out, &kvm->cpu, sizeof kvm->cpu);
    buffer_append(out, &kvm->extras, sizeof kvm->extras);
}

static bool kvm_load(void *self, const uint8_t *data, size_t size, struct error *err) {
    struct kvm *kvm = self;
    if (size != sizeof kvm->cpu + sizeof kvm->extras)
        return error_set(err, "KVM can go on only from a CPU that it has saved");
    memcpy(&kvm->cpu, data, sizeof kvm->cpu);
    memcpy(&kvm->extras, data + sizeof kvm->cpu, sizeof kvm->extras);
    kvm->cpu.interrupt_waiting = cpu_has_interrupts(&kvm->cpu);
    kvm_state_put(kvm);
    kvm_memory_flush(kvm);
    if (kvm_has_failed(kvm))
        *err = kvm->failure;
    return !kvm_has_failed(kvm);
}

static size_t kvm_statistics(const void *self, struct engine_statistic out[ENGINE_MAX_STATISTICS]) {
    const struct kvm *kvm = self;
    const struct engine_statistic all[] = {{"exits", kvm->exits}, {"interrupts", kvm->interrupts}};
    memcpy(out, all, sizeof all);
    return ARRAY_LENGTH(all);
}

const struct engine_operations kvm_operations = {
    .create = kvm_create,
    .destroy = kvm_destroy,
    .enter = kvm_enter,
    .run = kvm_run,
    .answer = kvm_answer,
    .interrupt = kvm_interrupt,
    .interrupt_pending = kvm_interrupt_pending,
    .cancel = kvm_cancel,
    .counts = kvm_counts,
    .registers = kvm_registers,
    .set_registers = kvm_set_registers,
    .memory = kvm_memory,
    .memory_writable = kvm_memory_writable,
    .defer_pages = kvm_memory_defer,
    .page_entry = kvm_memory_page_entry,
    .take_dirty = kvm_memory_take_dirty,
    .save = kvm_save,
    .load = kvm_load,
    .statistics = kvm_statistics,
};
