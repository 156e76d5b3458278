#include "debug/dwarf/scopes.h"

#include "base/file.h"

#include <string.h>

/* A linker leaves the ranges of code that it has dropped at address 0, or near it. */
static bool next_range(Dwarf_Die *die, ptrdiff_t *offset, Dwarf_Addr *base, struct span *out) {
    out->die = *die;
    while ((*offset = dwarf_ranges(die, *offset, base, &out->start, &out->end)) > 0)
        if (out->start > 1)
            return true;
    return false;
}

static bool covers(Dwarf_Die *die, uint64_t address) {
    Dwarf_Addr base = 0;
    struct span span;
    for (ptrdiff_t offset = 0; next_range(die, &offset, &base, &span);)
        if (address >= span.start && address < span.end)
            return true;
    return false;
}

/* Not by .debug_aranges, which Clang and Go leave out. */
struct unit *scopes_unit_at(struct object *object, uint64_t address) {
    for (size_t i = 0; i < object->unit_count; i++)
        if (covers(&object->units[i].skeleton, address))
            return &object->units[i];
    return NULL;
}

/* Functions are also defined inside namespaces, classes and other functions. */
static void index_functions(struct spans *spans, Dwarf_Die *parent, int depth) {
    DIE_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        Dwarf_Addr base = 0;
        struct span span;
        for (ptrdiff_t at = 0; tag == DW_TAG_subprogram && next_range(&child, &at, &base, &span);) {
            spans->items =
                memory_grow(spans->items, &spans->capacity, spans->count + 1, sizeof span);
            spans->items[spans->count++] = span;
        }
        if (depth < DIE_MAX_DEPTH && tag != DW_TAG_inlined_subroutine)
            index_functions(spans, &child, depth + 1);
    }
}

static bool find_inner(Dwarf_Die *parent, uint64_t address, Dwarf_Die *out) {
    DIE_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            covers(&child, address)) {
            *out = child;
            return true;
        }
    }
    return false;
}

void scopes_at(struct scopes *out, struct unit *unit, uint64_t address) {
    if (!unit->indexed)
        index_functions(&unit->functions, &unit->root, 0);
    unit->indexed = true;
    out->count = 0;
    for (size_t i = 0; i < unit->functions.count && !out->count; i++) {
        const struct span *span = &unit->functions.items[i];
        if (address >= span->start && address < span->end)
            out->items[out->count++] = span->die;
    }
    while (out->count && out->count < ARRAY_LENGTH(out->items) &&
           find_inner(&out->items[out->count - 1], address, &out->items[out->count]))
        out->count++;
}

static char *whole_path(struct unit *unit, const char *file) {
    if (!file)
        return NULL;
    const char *directory = die_text(&unit->skeleton, DW_AT_comp_dir);
    size_t length = directory ? strlen(directory) : 0;
    bool joined = *file == '/' || !length || strcmp(directory, ".") == 0 ||
                  (*directory != '/' && strncmp(file, directory, length) == 0);
    char *path = joined ? memory_copy_string(file) : memory_format("%s/%s", directory, file);
    if (*path != '/')
        return path;
    AUTO_FREE char *untidy = path;
    AUTO_FREE char *tidy = file_confine_path(untidy);
    return memory_format("/%s", tidy);
}

char *scopes_line_at(struct unit *unit, uint64_t address, unsigned *line) {
    /* LLVM gives line 0 to code that it has merged; the line before is the best there is. */
    enum { MAX_BYTES_BACK = 256 };
    for (uint64_t back = 0; back < MAX_BYTES_BACK; back++) {
        Dwarf_Line *row = dwarf_getsrc_die(&unit->skeleton, address - back);
        int number = 0;
        if (!row || dwarf_lineno(row, &number) != 0)
            break;
        if (number > 0) {
            *line = (unsigned)number;
            return whole_path(unit, dwarf_linesrc(row, NULL, NULL));
        }
    }
    *line = 0;
    return NULL;
}

char *scopes_call_site(struct unit *unit, Dwarf_Die *inlined, unsigned *line) {
    Dwarf_Files *files = NULL;
    size_t count = 0;
    uint64_t index = die_number(inlined, DW_AT_call_file, UINT64_MAX);
    *line = (unsigned)die_number(inlined, DW_AT_call_line, 0);
    if (dwarf_getsrcfiles(&unit->skeleton, &files, &count) != 0 || index >= count)
        return NULL;
    return whole_path(unit, dwarf_filesrc(files, index, NULL, NULL));
}
