#include "debug/symbols/process.h"

#include "debug/symbols/symbols_internal.h"

#include <stdlib.h>
#include <string.h>

#define KERNEL_START 0xffffffff80000000ULL
#define PAGE_MASK ((uint64_t)ENGINE_PAGE_SIZE - 1)

enum { MAX_VDSO_SIZE = 1 << 20 };

static struct process *create(const struct view *view, uint32_t pid) {
    struct process *process = memory_new(1, sizeof *process);
    *process = (struct process){.symbols = view->symbols,
                                .guest = view->guest,
                                .position = view_position(view),
                                .pid = pid};
    return process;
}

static void list_modules(struct process *process, const char *program) {
    process->modules = memory_new(process->mappings.count + 1, sizeof *process->modules);
    for (size_t i = 0; i < process->mappings.count; i++) {
        const struct guest_mapping *mapping = &process->mappings.items[i];
        if (mapping->executable && *mapping->path)
            process->modules[process->module_count++] = (struct module){
                .code = mapping, .is_program = program && strcmp(mapping->path, program) == 0};
    }
}

bool process_open(struct process **out, const struct view *view, uint32_t pid, struct error *err) {
    *out = create(view, pid);
    AUTO_FREE char *program = NULL;
    AUTO_BUFFER struct buffer auxiliary = {0};
    if (!guest_mappings(view->guest, pid, &(*out)->mappings, err) ||
        !guest_program(view->guest, pid, &program, &auxiliary, err))
        return false;
    list_modules(*out, program);
    return true;
}

/* The notes hold the build ID. */
static bool is_running_kernel(const struct image *image, struct guest *guest) {
    Elf_Scn *section = image_section(image, ".notes");
    Elf_Data *notes = section ? elf_rawdata(section, NULL) : NULL;
    GElf_Shdr header;
    if (!notes || !gelf_getshdr(section, &header))
        return false;
    AUTO_FREE uint8_t *loaded = memory_new(notes->d_size + 1, 1);
    return guest_read(guest, 0, header.sh_addr, loaded, notes->d_size) == notes->d_size &&
           memcmp(loaded, notes->d_buf, notes->d_size) == 0;
}

struct process *process_open_kernel(const struct view *view, const char *debug_file) {
    AUTO_IMAGE struct image image;
    if (!image_open(&image, debug_file) || !is_running_kernel(&image, view->guest))
        return NULL;
    struct process *process = create(view, 0);
    struct guest_mapping *code = memory_new(1, sizeof *code);
    *code = (struct guest_mapping){.start = KERNEL_START,
                                   .end = UINT64_MAX,
                                   .executable = true,
                                   .path = memory_copy_string("[kernel]")};
    process->mappings = (struct guest_mappings){code, 1, 1};
    list_modules(process, code->path);
    process->modules->sought = true;
    process->modules->object = symbols_adopt(view->symbols, code->path, &image);
    return process;
}

void process_close(struct process *process) {
    if (!process)
        return;
    guest_mappings_free(&process->mappings);
    runtime_data_free(&process->runtime);
    free(process->runtime_version);
    free(process->modules);
    free(process);
}

const struct guest_mapping *process_mapping_at(const struct process *process, uint64_t address) {
    return guest_mapping_at(&process->mappings, address);
}

static struct object *load_vdso(struct process *process, const struct guest_mapping *code) {
    size_t size = code->end - code->start < MAX_VDSO_SIZE ? code->end - code->start : MAX_VDSO_SIZE;
    AUTO_FREE uint8_t *bytes = memory_new(size + 1, 1);
    AUTO_IMAGE struct image image;
    guest_read(process->guest, process->pid, code->start, bytes, size);
    return image_open_memory(&image, bytes, size)
               ? symbols_adopt(process->symbols, code->path, &image)
               : NULL;
}

static struct object *load_file(struct process *process, const struct guest_mapping *code) {
    const struct guest_mapping *first = code;
    while (first > process->mappings.items && first->offset != 0)
        first--;
    uint8_t start[ENGINE_PAGE_SIZE];
    struct object_request request = {process->position, process->pid, code, {start, 0}};
    if (first->offset == 0 && !first->writable && strcmp(first->path, code->path) == 0)
        request.start.size =
            guest_read(process->guest, process->pid, first->start, start, sizeof start);
    return symbols_object(process->symbols, &request);
}

struct object *process_load(struct process *process, struct module *module) {
    if (module->sought)
        return module->object;
    module->sought = true;
    const struct guest_mapping *code = module->code;
    struct object *object =
        strcmp(code->path, "[vdso]") == 0 ? load_vdso(process, code) : load_file(process, code);
    GElf_Phdr segment;
    for (int i = 0; object && !module->object && gelf_getphdr(object->image.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            code->offset >= (segment.p_offset & ~PAGE_MASK) &&
            code->offset < segment.p_offset + segment.p_filesz) {
            module->object = object;
            module->bias = code->start - code->offset - (segment.p_vaddr - segment.p_offset);
        }
    return module->object;
}

struct module *process_program(struct process *process) {
    for (size_t i = 0; i < process->module_count; i++)
        if (process->modules[i].is_program)
            return &process->modules[i];
    return NULL;
}

struct module *process_module_at(struct process *process, uint64_t address) {
    for (size_t i = 0; i < process->module_count; i++) {
        struct module *module = &process->modules[i];
        if (address >= module->code->start && address < module->code->end) {
            process_load(process, module);
            return module;
        }
    }
    return NULL;
}

const char *process_source(const struct process *process, const struct module *module,
                           const char *path) {
    const struct source_file *source =
        symbols_source(process->symbols, process->position, process->pid, module->object, path);
    return source->text.size ? (const char *)source->text.data : "";
}

static size_t read_from_file(struct process *process, uint64_t address, void *out, size_t size) {
    const struct guest_mapping *mapping = process_mapping_at(process, address);
    for (size_t i = 0; mapping && process->pid && i < process->module_count; i++) {
        struct module *module = &process->modules[i];
        if (strcmp(module->code->path, mapping->path) != 0 || !process_load(process, module))
            continue;
        size_t file_size = 0;
        const char *file = elf_rawfile(module->object->image.elf, &file_size);
        uint64_t offset = mapping->offset + (address - mapping->start);
        size_t in_page = ENGINE_PAGE_SIZE - (address & PAGE_MASK);
        if (!file || offset >= file_size)
            return 0;
        size = size < in_page ? size : in_page;
        size = size < file_size - offset ? size : file_size - offset;
        memcpy(out, file + offset, size);
        return size;
    }
    return 0;
}

bool process_read(struct process *process, uint64_t address, void *out, size_t size) {
    if (!process)
        return false;
    for (size_t done = 0; done < size;) {
        uint8_t *rest = (uint8_t *)out + done;
        size_t got = guest_read(process->guest, process->pid, address + done, rest, size - done);
        if (!got && !(got = read_from_file(process, address + done, rest, size - done)))
            return false;
        done += got;
    }
    return true;
}

/* The second word of a thread's control block points to its vector of blocks, whose entries are
 * one word in musl and two in glibc. The first holds a count in musl, and glibc has it before. */
static bool block_of_module(struct process *process, uint64_t thread_pointer, uint64_t number,
                            uint64_t *out) {
    bool musl = false;
    for (size_t i = 0; i < process->module_count; i++)
        musl |= strstr(process->modules[i].code->path, "ld-musl") != NULL;
    uint64_t entry_size = musl ? 8 : 16;
    uint64_t vector = 0;
    uint64_t count = 0;
    return process_read(process, thread_pointer + 8, &vector, sizeof vector) &&
           process_read(process, musl ? vector : vector - entry_size, &count, sizeof count) &&
           number <= count &&
           process_read(process, vector + number * entry_size, out, sizeof *out) && *out &&
           *out != UINT64_MAX;
}

/* What the loader filled in for the library's own use tells where its block is, with no need to
 * know the loader's structures. */
static bool block_of_library(struct process *process, struct module *module,
                             uint64_t thread_pointer, uint64_t *out) {
    const struct image *image = &module->object->image;
    Elf_Data *relocations = elf_getdata(image_section(image, ".rela.dyn"), NULL);
    Elf_Data *symbols = elf_getdata(image_section(image, ".dynsym"), NULL);
    GElf_Rela entry;
    for (int i = 0; relocations && gelf_getrela(relocations, i, &entry); i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        int index = (int)GELF_R_SYM(entry.r_info);
        uint64_t filled = 0;
        GElf_Sym symbol;
        if ((type != R_X86_64_DTPMOD64 && type != R_X86_64_TPOFF64) ||
            !gelf_getsym(symbols, index, &symbol) || (index && symbol.st_shndx == SHN_UNDEF) ||
            !process_read(process, module->bias + entry.r_offset, &filled, sizeof filled))
            continue;
        if (type == R_X86_64_DTPMOD64)
            return block_of_module(process, thread_pointer, filled, out);
        *out = thread_pointer + filled - symbol.st_value - (uint64_t)entry.r_addend;
        return true;
    }
    return false;
}

bool process_thread_block(struct process *process, struct module *module, uint64_t thread_pointer,
                          uint64_t *out) {
    GElf_Phdr segment;
    if (!thread_pointer || !image_segment(&module->object->image, PT_TLS, &segment))
        return false;
    if (!module->is_program)
        return block_of_library(process, module, thread_pointer, out);
    uint64_t mask = segment.p_align ? segment.p_align - 1 : 0;
    *out = thread_pointer - segment.p_memsz - (-(segment.p_vaddr + segment.p_memsz) & mask);
    return true;
}
