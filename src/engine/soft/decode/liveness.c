#include "engine/soft/decode/liveness.h"

bool liveness_is_barrier(const struct instruction *insn) {
    switch (insn->form.kind) {
    case KIND_INVALID:
    case KIND_SYSTEM:
    case KIND_CALL:
    case KIND_CALL_INDIRECT:
    case KIND_JUMP_INDIRECT:
    case KIND_RETURN:
        return true;
    default:
        return false;
    }
}

struct flag_search {
    struct liveness *space;
    struct decoder *decoder;
    const uint8_t *page;
    struct byte_set *seen;
    size_t path_count, touched_count;
    uint16_t live;
};

/* Follows `flags` until each is written or found live. An offset may lie outside the page. */
static void follow(struct flag_search *search, uint64_t offset, uint16_t flags) {
    struct liveness *space = search->space;
    while (offset < PAGE_BYTES) {
        flags &= ~(search->live | space->followed[offset]);
        if (!flags)
            return;
        if (!space->followed[offset])
            space->touched[search->touched_count++] = (uint16_t)offset;
        space->followed[offset] |= flags;

        struct instruction insn;
        bool whole =
            decode(search->decoder, search->page + offset, page_room(offset), offset, &insn);
        if (search->seen)
            byte_set_add(search->seen, offset, whole ? insn.length : page_room(offset));
        if (!whole || liveness_is_barrier(&insn))
            break;
        search->live |= flags & insn.flags.read;
        flags &= ~insn.flags.written;

        uint64_t target = instruction_target(&insn);
        if (insn.form.kind == KIND_BRANCH) {
            if (target >= PAGE_BYTES)
                break;
            space->paths[search->path_count++] = (struct path){(uint16_t)target, flags};
        }
        offset = insn.form.kind == KIND_JUMP ? target : instruction_end(&insn);
    }
    search->live |= flags;
}

uint16_t liveness_at(struct liveness *liveness, struct decoder *decoder, const uint8_t *page,
                     uint64_t rip, struct byte_set *seen) {
    struct flag_search search = {.space = liveness, .decoder = decoder, .page = page, .seen = seen};
    follow(&search, page_offset(rip), FLAGS_STATUS);
    while (search.path_count) {
        struct path path = liveness->paths[--search.path_count];
        follow(&search, path.offset, path.flags);
    }
    for (size_t i = 0; i < search.touched_count; i++)
        liveness->followed[liveness->touched[i]] = 0;
    return search.live;
}
