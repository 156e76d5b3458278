#include "go_symbols.h"

#include <elf.h>
#include <string.h>

#define MAGIC_OF_GO_1_18 0xfffffff0U
#define MAGIC_OF_GO_1_20 0xfffffff1U

struct table_header {
    uint32_t magic, sizes;
    uint64_t function_count, file_count, text, names, units, files, values, functions;
};

/* Offsets in a function's record. */
enum { FUNCTION_NAME = 4, FUNCTION_FILES = 20, FUNCTION_LINES = 24, FUNCTION_UNIT = 32 };
/* The list of functions has the offsets of each one's code and of its record. */
enum { ENTRY_SIZE = 8, ENTRY_RECORD = 4 };

struct go_symbols go_symbols_read(const struct program_file *file) {
    struct section table = program_file_section(file, ".gopclntab");
    struct table_header header;
    Elf64_Ehdr elf;
    if (!table.data || table.size < sizeof header)
        return (struct go_symbols){0};
    memcpy(&header, table.data, sizeof header);
    memcpy(&elf, file->data, sizeof elf);
    if ((header.magic != MAGIC_OF_GO_1_18 && header.magic != MAGIC_OF_GO_1_20) ||
        header.function_count > table.size / ENTRY_SIZE || elf.e_type != ET_EXEC)
        return (struct go_symbols){0};
    return (struct go_symbols){table,
                               header.function_count,
                               header.text ?: program_file_section(file, ".text").address,
                               header.names,
                               header.units,
                               header.files,
                               header.values,
                               header.functions};
}

static uint32_t number_at(const struct go_symbols *symbols, uint64_t offset) {
    uint32_t number = 0;
    if (offset < symbols->table.size && symbols->table.size - offset >= sizeof number)
        memcpy(&number, symbols->table.data + offset, sizeof number);
    return number;
}

static const char *text_at(const struct go_symbols *symbols, uint64_t offset) {
    const struct section *table = &symbols->table;
    bool is_inside = offset < table->size && memchr(table->data + offset, 0, table->size - offset);
    return is_inside ? table->data + offset : "";
}

static uint32_t field_of(const struct go_symbols *symbols, uint64_t index, uint64_t field) {
    uint32_t record = number_at(symbols, symbols->functions + index * ENTRY_SIZE + ENTRY_RECORD);
    return number_at(symbols, symbols->functions + record + field);
}

uint64_t go_symbols_address(const struct go_symbols *symbols, uint64_t index) {
    return symbols->text + number_at(symbols, symbols->functions + index * ENTRY_SIZE);
}

const char *go_symbols_name(const struct go_symbols *symbols, uint64_t index) {
    return text_at(symbols, symbols->names + field_of(symbols, index, FUNCTION_NAME));
}

const char *go_symbols_name_at(const struct go_symbols *symbols, uint64_t address) {
    uint64_t low = 0;
    for (uint64_t high = symbols->count + 1; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (go_symbols_address(symbols, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && low <= symbols->count ? go_symbols_name(symbols, low - 1) : "";
}

/* A table of values starts with a change from -1, as a varint with the sign in its lowest bit. */
static uint32_t first_value(const struct go_symbols *symbols, uint32_t table) {
    uint32_t bytes = number_at(symbols, symbols->values + table);
    uint32_t change = 0;
    for (unsigned shift = 0;; shift += 7, bytes >>= 8) {
        change |= (bytes & 0x7f) << shift;
        if (!(bytes & 0x80))
            return change / 2 - 1;
    }
}

const char *go_symbols_file(const struct go_symbols *symbols, uint64_t index, uint32_t *line) {
    uint64_t file = (uint64_t)field_of(symbols, index, FUNCTION_UNIT) +
                    first_value(symbols, field_of(symbols, index, FUNCTION_FILES));
    *line = first_value(symbols, field_of(symbols, index, FUNCTION_LINES));
    return text_at(symbols,
                   symbols->files + number_at(symbols, symbols->units + file * sizeof(uint32_t)));
}
