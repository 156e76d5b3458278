/* A process's areas of memory, which the kernel keeps in a maple tree, and their files' names. */
#include "debug/guest/internal.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A pointer to a node has its type in the low bits. A node is its parent, the last address of each
 * slot but one, and the slots. */
enum {
    NODE_MASK = 0xff,
    NODE_TYPE_SHIFT = 3,
    NODE_TYPE_MASK = 0xf,
    NODE_LEAF = 1,
    NODE_WITH_GAPS = 3,
    NODE_SLOTS = 16,
    NODE_WITH_GAPS_SLOTS = 10,
    ROOT_IS_NODE = 2,
    MAX_TREE_DEPTH = 16,
};

enum { AREA_WRITE = 1 << 1, AREA_EXECUTE = 1 << 2, AREA_MAY_SHARE = 1 << 7 };
enum { MAX_AUXV_SIZE = 1024 };

struct area_walk {
    struct guest *guest;
    uint64_t memory;
    uint64_t first, last; /* the addresses of interest */
    uint64_t reached;     /* the end of the latest area */
    size_t nodes;
    struct buffer areas; /* of uint64_t */
};

/* The tree may be in the middle of a change, so each area is checked. */
static void add_area(struct area_walk *walk, uint64_t area) {
    const struct abi_layout *layout = &walk->guest->layout;
    uint64_t start = guest_word(walk->guest, area + layout->area_start);
    uint64_t end = guest_word(walk->guest, area + layout->area_end);
    if (guest_word(walk->guest, area + layout->area_memory) != walk->memory || start >= end ||
        start < walk->reached || start > walk->last || end <= walk->first)
        return;
    walk->reached = end;
    buffer_append(&walk->areas, &area, sizeof area);
}

static void walk_node(struct area_walk *walk, uint64_t pointer, uint64_t last, unsigned depth) {
    uint64_t words[2 * NODE_SLOTS];
    unsigned type = pointer >> NODE_TYPE_SHIFT & NODE_TYPE_MASK;
    size_t slots = type == NODE_WITH_GAPS ? NODE_WITH_GAPS_SLOTS : NODE_SLOTS;
    if (depth == MAX_TREE_DEPTH || walk->nodes++ >= GUEST_MAX_ITEMS)
        return;
    guest_load(walk->guest, pointer & ~(uint64_t)NODE_MASK, words, sizeof words);
    for (size_t i = 0; i < slots; i++) {
        uint64_t pivot = i + 1 < slots && (i == 0 || words[1 + i]) ? words[1 + i] : last;
        uint64_t child = words[slots + i];
        if (child && pivot >= walk->first && type == NODE_LEAF)
            add_area(walk, child);
        else if (child && pivot >= walk->first)
            walk_node(walk, child, pivot, depth + 1);
        if (pivot >= last || pivot >= walk->last)
            break;
    }
}

/* The caller frees the result. */
static struct buffer find_areas(struct guest *guest, uint64_t memory, uint64_t first,
                                uint64_t last) {
    struct area_walk walk = {.guest = guest, .memory = memory, .first = first, .last = last};
    uint64_t root = guest_word(guest, memory + guest->layout.memory_areas);
    if (root & ROOT_IS_NODE)
        walk_node(&walk, root, UINT64_MAX, 0);
    return walk.areas;
}

struct kernel_path {
    uint64_t mount, dentry;
};

static void prepend_name(struct guest *guest, uint64_t dentry, const char *end, char **start) {
    char name[NAME_MAX + 1] = {0};
    guest_load(guest, guest_word(guest, dentry + guest->layout.dentry_name), name, NAME_MAX);
    size_t length = strlen(name);
    if ((size_t)(end - *start) + length + 1 >= PATH_MAX)
        return;
    *start -= length;
    memcpy(*start, name, length);
    *--*start = '/';
}

/* As the task would name the kernel's path at this address. The caller frees the result. */
static char *name_path(struct guest *guest, uint64_t task, uint64_t path, bool *deleted) {
    const struct abi_layout *layout = &guest->layout;
    struct kernel_path at;
    struct kernel_path root;
    guest_load(guest, path, &at, sizeof at);
    guest_load(guest, guest_word(guest, task + layout->task_files) + layout->files_root, &root,
               sizeof root);
    *deleted = !guest_word(guest, at.dentry + layout->dentry_hashed);

    char text[PATH_MAX] = {0};
    char *end = text + sizeof text - 1;
    char *start = end;
    for (size_t i = 0; i < PATH_MAX && (at.mount != root.mount || at.dentry != root.dentry); i++) {
        uint64_t mount = at.mount - layout->mount_public;
        if (at.dentry == guest_word(guest, mount + layout->mount_root)) {
            uint64_t parent = guest_word(guest, mount + layout->mount_parent);
            if (parent == mount)
                break;
            at = (struct kernel_path){parent + layout->mount_public,
                                      guest_word(guest, mount + layout->mount_point)};
            continue;
        }
        prepend_name(guest, at.dentry, end, &start);
        uint64_t parent = guest_word(guest, at.dentry + layout->dentry_parent);
        if (parent == at.dentry)
            break;
        at.dentry = parent;
    }
    return memory_copy_string(start);
}

static char *path_of_file(struct guest *guest, uint64_t task, uint64_t file, bool *deleted) {
    const struct abi_layout *layout = &guest->layout;
    bool backing = guest_half_word(guest, file + layout->file_mode) & layout->mode_backing;
    return name_path(guest, task, file + (backing ? layout->file_backed_path : layout->file_path),
                     deleted);
}

/* The kernel keeps it right after the root. */
char *guest_directory(struct guest *guest, uint32_t pid) {
    uint64_t task = guest_task_with_memory(guest, pid);
    uint64_t root = guest_word(guest, task + guest->layout.task_files) + guest->layout.files_root;
    bool deleted = false;
    return name_path(guest, task, root + sizeof(struct kernel_path), &deleted);
}

static const char *special_name(struct guest *guest, uint64_t memory,
                                const struct guest_mapping *mapping) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t stack = guest_word(guest, memory + layout->memory_stack);
    if (mapping->start == guest_word(guest, memory + layout->memory_vdso))
        return "[vdso]";
    if (mapping->start < guest_word(guest, memory + layout->memory_heap_end) &&
        mapping->end > guest_word(guest, memory + layout->memory_heap_start))
        return "[heap]";
    return mapping->start <= stack && stack <= mapping->end ? "[stack]" : "";
}

static struct guest_mapping describe(struct guest *guest, uint64_t task, uint64_t area) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t flags = guest_word(guest, area + layout->area_flags);
    uint64_t file = guest_word(guest, area + layout->area_file);
    struct guest_mapping mapping = {
        .start = guest_word(guest, area + layout->area_start),
        .end = guest_word(guest, area + layout->area_end),
        .offset = file ? guest_word(guest, area + layout->area_page) * ENGINE_PAGE_SIZE : 0,
        .writable = flags & AREA_WRITE,
        .executable = flags & AREA_EXECUTE,
        .shared = flags & AREA_MAY_SHARE,
    };
    uint64_t memory = guest_word(guest, area + layout->area_memory);
    mapping.path = file ? path_of_file(guest, task, file, &mapping.deleted)
                        : memory_copy_string(special_name(guest, memory, &mapping));
    return mapping;
}

static bool find_process(struct guest *guest, uint32_t pid, uint64_t *task, uint64_t *memory,
                         struct error *err) {
    *task = guest_task_with_memory(guest, pid);
    *memory = guest_word(guest, *task + guest->layout.task_memory);
    return *task || error_set(err, "process %u does not exist at that step, or is exiting", pid);
}

bool guest_mappings(struct guest *guest, uint32_t pid, struct guest_mappings *out,
                    struct error *err) {
    uint64_t task = 0;
    uint64_t memory = 0;
    if (!find_process(guest, pid, &task, &memory, err))
        return false;
    AUTO_BUFFER struct buffer areas = find_areas(guest, memory, 0, UINT64_MAX);
    for (size_t i = 0; i < BUFFER_COUNT(&areas, uint64_t); i++) {
        out->items = memory_grow(out->items, &out->capacity, out->count + 1, sizeof *out->items);
        out->items[out->count++] = describe(guest, task, ((const uint64_t *)areas.data)[i]);
    }
    return true;
}

void guest_mappings_free(struct guest_mappings *mappings) {
    for (size_t i = 0; i < mappings->count; i++)
        free(mappings->items[i].path);
    free(mappings->items);
    *mappings = (struct guest_mappings){0};
}

bool guest_program(struct guest *guest, uint32_t pid, char **executable, struct buffer *auxv,
                   struct error *err) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t task = 0;
    uint64_t memory = 0;
    bool deleted = false;
    if (!find_process(guest, pid, &task, &memory, err))
        return false;
    *executable =
        path_of_file(guest, task, guest_word(guest, memory + layout->memory_executable), &deleted);
    Elf64_auxv_t entry = {.a_type = AT_IGNORE};
    for (size_t at = 0; at < layout->auxv_size && at < MAX_AUXV_SIZE && entry.a_type != AT_NULL;
         at += sizeof entry) {
        guest_load(guest, memory + layout->memory_auxv + at, &entry, sizeof entry);
        buffer_append(auxv, &entry, sizeof entry);
    }
    return true;
}

bool guest_absent_page(struct guest *guest, uint64_t task, uint64_t address, uint64_t *source) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t memory = guest_word(guest, task + layout->task_memory);
    AUTO_BUFFER struct buffer areas = find_areas(guest, memory, address, address);
    if (areas.size == 0)
        return false;
    uint64_t area = *(const uint64_t *)areas.data;
    uint64_t start = guest_word(guest, area + layout->area_start);
    bool is_vdso = start == guest_word(guest, memory + layout->memory_vdso);
    *source = is_vdso ? guest_word(guest, layout->vdso) + (address - start) : 0;
    return is_vdso || !guest_word(guest, area + layout->area_operations);
}

const struct guest_mapping *guest_mapping_at(const struct guest_mappings *mappings,
                                             uint64_t address) {
    for (size_t i = 0; i < mappings->count; i++)
        if (address >= mappings->items[i].start && address < mappings->items[i].end)
            return &mappings->items[i];
    return NULL;
}
