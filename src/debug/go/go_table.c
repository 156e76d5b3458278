#include "debug/go/go_table.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

struct header {
    uint32_t magic;
    uint8_t padding[2], quantum, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions; /* offsets in the table */
};

struct entry {
    uint32_t start, function;
};

struct function {
    uint32_t start, name, arguments, defer_return;
    uint32_t frame_sizes, files, lines; /* offsets among the values */
    uint32_t data_count, unit;
};

struct table {
    const uint8_t *data;
    size_t size;
    struct header header;
};

static bool take(const struct table *table, uint64_t offset, void *out, size_t size) {
    if (offset > table->size || size > table->size - offset)
        return false;
    memcpy(out, table->data + offset, size);
    return true;
}

static const char *text_at(const struct table *table, uint64_t offset) {
    return offset < table->size && memchr(table->data + offset, 0, table->size - offset)
               ? (const char *)table->data + offset
               : NULL;
}

static bool open_table(struct table *out, const struct image *image) {
    Elf_Scn *section = image_section(image, ".gopclntab");
    section = section ? section : image_section(image, ".data.rel.ro.gopclntab");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return false;
    *out = (struct table){.data = data->d_buf, .size = data->d_size};
    if (!take(out, 0, &out->header, sizeof out->header))
        return false;
    /* It may be left for the loader to fill in. */
    GElf_Shdr text;
    if (!out->header.text && gelf_getshdr(image_section(image, ".text"), &text))
        out->header.text = text.sh_addr;
    return (out->header.magic == MAGIC_1_18 || out->header.magic == MAGIC_1_20) &&
           out->header.function_count < out->size;
}

static uint32_t take_varint(const struct table *table, uint64_t *offset) {
    uint32_t number = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; shift < 32 && byte & 0x80 && take(table, (*offset)++, &byte, 1);
         shift += 7)
        number |= (uint32_t)(byte & 0x7f) << shift;
    return number;
}

/* A run of pairs: a zigzag change of the value, and for how many bytes of code it then holds. */
static int32_t value_at(const struct table *table, uint32_t start, uint64_t distance) {
    uint64_t offset = table->header.values + start;
    uint32_t value = UINT32_MAX;
    for (uint64_t covered = 0; start && offset < table->size;) {
        uint32_t change = take_varint(table, &offset);
        if (!change && covered)
            break;
        value += (change >> 1) ^ -(change & 1);
        covered += take_varint(table, &offset);
        if (distance < covered)
            return (int32_t)value;
    }
    return -1;
}

static bool entry_at(const struct table *table, uint64_t index, struct entry *out) {
    return take(table, table->header.functions + index * sizeof *out, out, sizeof *out);
}

static bool describe(const struct table *table, struct entry entry, uint64_t distance,
                     struct go_place *out) {
    const struct header *header = &table->header;
    struct function function;
    if (!take(table, header->functions + entry.function, &function, sizeof function))
        return false;
    int32_t file = value_at(table, function.files, distance);
    int32_t line = value_at(table, function.lines, distance);
    int32_t frame_size = value_at(table, function.frame_sizes, distance);
    uint32_t name = 0;
    *out = (struct go_place){.function = text_at(table, header->names + function.name),
                             .line = line > 0 ? (unsigned)line : 0,
                             .frame_size = (uint64_t)frame_size};
    if (file >= 0 && take(table, header->units + ((uint64_t)function.unit + file) * sizeof name,
                          &name, sizeof name))
        out->file = text_at(table, header->files + name);
    return out->function && frame_size >= 0;
}

bool go_table_find(const struct image *image, uint64_t address, struct go_place *out) {
    struct table table;
    struct entry entry;
    if (!open_table(&table, image) || address < table.header.text)
        return false;
    uint64_t wanted = address - table.header.text;
    uint64_t low = 0;
    for (uint64_t high = table.header.function_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (entry_at(&table, middle, &entry) && entry.start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low && entry_at(&table, low - 1, &entry) &&
           describe(&table, entry, wanted - entry.start, out);
}

char *go_table_root(const struct image *image) {
    static const char known[] = "runtime/proc.go";
    struct table table;
    if (!open_table(&table, image) || table.header.files >= table.size)
        return NULL;
    const char *files = (const char *)table.data + table.header.files;
    const char *found = memmem(files, table.size - table.header.files, known, sizeof known);
    const char *start = found;
    while (start && start > files && start[-1])
        start--;
    return found ? memory_format("%.*s", (int)(found - start), start) : NULL;
}
