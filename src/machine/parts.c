#include "machine/parts.h"

#include "machine/internal.h"

void machine_list_pages(struct machine *machine, struct buffer *out) {
    memory_tracker_save_entries(&machine->memory, out);
}

const uint8_t *machine_page(const struct machine *machine, uint64_t page) {
    return engine_memory(machine->engine, page * ENGINE_PAGE_SIZE, ENGINE_PAGE_SIZE);
}

void machine_follow_changes(struct machine *machine, bool known) {
    memory_tracker_follow(&machine->memory, known);
}

uint64_t machine_count_changes(struct machine *machine) {
    return memory_tracker_count_untaken(&machine->memory);
}

void machine_take_changes(struct machine *machine, struct buffer *out) {
    memory_tracker_take(&machine->memory, out);
}

void machine_adopt_digests(struct machine *machine, const uint64_t *pages,
                           const struct digest *digests, size_t count) {
    memory_tracker_adopt(&machine->memory, pages, digests, count);
}

void machine_list_written_pages(struct machine *machine, struct buffer *out) {
    memory_tracker_list_changed(&machine->memory, out);
}
