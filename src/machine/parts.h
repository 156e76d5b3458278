/* A machine in two parts, for keyframes: its memory page by page, and everything else. The caller
 * keeps the pages, so none is copied or hashed here unless it has to be. */
#pragma once

#include "machine/machine.h"
#include "machine/memory.h"

/* Appends all but the memory. Machines that are at one moment of one run give the same bytes. */
void machine_save_state(struct machine *machine, struct buffer *out);

/* Appends a struct page_entry for each page that is not all zeros, in rising order. */
void machine_list_pages(struct machine *machine, struct buffer *out);

/* Appends the numbers, as uint64_t, of the pages written since the last save or load. */
void machine_list_written_pages(struct machine *machine, struct buffer *out);

/* Good until the machine next runs or loads. */
const uint8_t *machine_page(const struct machine *machine, uint64_t page);

/* A caller follows the memory by being told which pages may have changed since it last asked. This
 * starts afresh, from the memory as it is if that is `known`, and otherwise from zeros. It must
 * come again after a load. */
void machine_follow_changes(struct machine *machine, bool known);
uint64_t machine_count_changes(struct machine *machine);
/* Appends their numbers, as uint64_t in rising order. */
void machine_take_changes(struct machine *machine, struct buffer *out);
/* Spares hashing those pages again: gives the digests that they had when they were last taken,
 * with all zeros for a page of zeros. */
void machine_adopt_digests(struct machine *machine, const uint64_t *pages,
                           const struct digest *digests, size_t count);

/* Loads what machine_save_state() and machine_list_pages() gave, asking only for the pages that
 * differ. If the source fails, the machine is fit only to be destroyed. */
bool machine_load_parts(struct machine *machine, struct machine_bytes state,
                        struct machine_bytes entries, const struct page_source *source,
                        struct error *err);
