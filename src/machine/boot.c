/* Does a boot loader's work, by Linux's 64-bit boot protocol, and runs the guest until init asks
 * for a job. */
#include "machine/internal.h"

#include <asm/bootparam.h>
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* Physical addresses. Linux leaves the first MiB alone. */
enum {
    GDT_ADDRESS = 0x1000,
    TOP_TABLE_ADDRESS = 0x2000,
    UPPER_TABLE_ADDRESS = 0x3000,
    MIDDLE_TABLE_ADDRESS = 0x4000,
    STACK_TOP = 0x7000,
    PARAMETERS_ADDRESS = 0x7000,
    COMMAND_LINE_ADDRESS = 0x8000,
    RESERVED_END = 0x100000,
};

enum {
    LARGE_PAGE_SIZE = 0x200000,
    TABLE_ENTRIES = 512,
    PRESENT_AND_WRITABLE = 0x3,
    ACCESSED = 0x20,
    LARGE_PAGE = 0x80,
    CODE_SELECTOR = 0x10,
    DATA_SELECTOR = 0x18,
    E820_USABLE = 1,
    E820_KEPT = 2,
    BOOT_PROTOCOL = 0x020f,
    UNKNOWN_LOADER = 0xff,
    CPIO_ALIGNMENT = 4,
};

#define FLAT_CODE_SEGMENT 0x00af9b000000ffffULL
#define FLAT_DATA_SEGMENT 0x00cf93000000ffffULL

/* Without address randomisation a program's translations serve each of its runs. The small TCP
 * table makes the search for socket timers quick. */
static const char command_line[] = "norandmaps iommu=off thash_entries=4096 loglevel=7";

static bool place(struct machine *machine, uint64_t address, const void *data, size_t size) {
    uint8_t *memory = engine_memory_writable(machine->engine, address, size);
    if (memory)
        memcpy(memory, data, size);
    return memory != NULL;
}

static bool is_inside(struct machine_bytes file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset;
}

static bool load_kernel(struct machine *machine, struct machine_bytes kernel, uint64_t *entry,
                        uint64_t *end, struct error *err) {
    Elf64_Ehdr header = {0};
    if (kernel.size >= sizeof header)
        memcpy(&header, kernel.data, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_X86_64 ||
        !is_inside(kernel, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))
        return error_set(err, "the guest kernel is not an x86-64 ELF file");

    *entry = header.e_entry;
    *end = RESERVED_END;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, kernel.data + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type != PT_LOAD)
            continue;
        if (!is_inside(kernel, segment.p_offset, segment.p_filesz))
            return error_set(err, "the guest kernel is cut short");
        if (!engine_memory(machine->engine, segment.p_paddr, segment.p_memsz) ||
            !place(machine, segment.p_paddr, kernel.data + segment.p_offset, segment.p_filesz))
            return error_set(err, "the guest kernel does not fit in the guest's memory");
        if (segment.p_paddr + segment.p_memsz > *end)
            *end = segment.p_paddr + segment.p_memsz;
    }
    return true;
}

static void append_padded(struct buffer *archive, const void *data, size_t size) {
    static const uint8_t zeros[CPIO_ALIGNMENT];
    buffer_append(archive, data, size);
    buffer_append(archive, zeros, -archive->size % CPIO_ALIGNMENT);
}

/* The "newc" format: inode, mode, uid, gid, links, time, size, four device numbers, the name's size
 * and a checksum. */
static void append_member(struct buffer *archive, const char *name, struct machine_bytes contents) {
    buffer_format(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x", 0, S_IFREG | S_IRWXU,
                  0, 1, 0, contents.size, 0, strlen(name) + 1, 0);
    append_padded(archive, name, strlen(name) + 1);
    append_padded(archive, contents.data, contents.size);
}

static void place_parameters(struct machine *machine, uint64_t archive_address,
                             size_t archive_size) {
    struct boot_params parameters = {
        .hdr = {.version = BOOT_PROTOCOL,
                .type_of_loader = UNKNOWN_LOADER,
                .cmd_line_ptr = COMMAND_LINE_ADDRESS,
                .ramdisk_image = archive_address,
                .ramdisk_size = archive_size},
        .e820_entries = 2,
        .e820_table = {{0, RESERVED_END, E820_KEPT},
                       {RESERVED_END, machine->config.memory_size - RESERVED_END, E820_USABLE}},
    };
    place(machine, PARAMETERS_ADDRESS, &parameters, sizeof parameters);
    place(machine, COMMAND_LINE_ADDRESS, command_line, sizeof command_line);
}

/* The kernel is entered with the first GiB mapped to itself. */
static void enter_kernel(struct machine *machine, uint64_t entry) {
    /* A real CPU may set a clear accessed bit by speculation, which would not repeat. */
    uint64_t flags = PRESENT_AND_WRITABLE | (machine->capabilities.hides_host_cpu ? 0 : ACCESSED);
    uint64_t top = UPPER_TABLE_ADDRESS | flags;
    uint64_t upper = MIDDLE_TABLE_ADDRESS | flags;
    uint64_t middle[TABLE_ENTRIES];
    for (uint64_t i = 0; i < TABLE_ENTRIES; i++)
        middle[i] = i * LARGE_PAGE_SIZE | LARGE_PAGE | flags;
    place(machine, TOP_TABLE_ADDRESS, &top, sizeof top);
    place(machine, UPPER_TABLE_ADDRESS, &upper, sizeof upper);
    place(machine, MIDDLE_TABLE_ADDRESS, middle, sizeof middle);

    static const uint64_t gdt[] = {
        [CODE_SELECTOR / sizeof(uint64_t)] = FLAT_CODE_SEGMENT,
        [DATA_SELECTOR / sizeof(uint64_t)] = FLAT_DATA_SEGMENT,
    };
    place(machine, GDT_ADDRESS, gdt, sizeof gdt);
    struct engine_entry registers = {
        .rip = entry,
        .rsp = STACK_TOP,
        .rsi = PARAMETERS_ADDRESS,
        .cr3 = TOP_TABLE_ADDRESS,
        .gdt_base = GDT_ADDRESS,
        .gdt_limit = sizeof gdt - 1,
        .cs = CODE_SELECTOR,
        .ss = DATA_SELECTOR,
        /* A hypervisor that is itself emulated may not be told of the guest's XSETBV. */
        .vectors_on = !machine->capabilities.hides_host_cpu,
    };
    engine_enter(machine->engine, &registers);
}

static bool load_guest(struct machine *machine, struct machine_bytes kernel,
                       struct machine_bytes init, struct error *err) {
    uint64_t entry = 0;
    uint64_t end = 0;
    if (!load_kernel(machine, kernel, &entry, &end, err))
        return false;

    AUTO_BUFFER struct buffer archive = {0};
    append_member(&archive, "init", init);
    append_member(&archive, "TRAILER!!!", (struct machine_bytes){(const uint8_t *)"", 0});
    uint64_t address = (end / LARGE_PAGE_SIZE + 1) * LARGE_PAGE_SIZE;
    if (address + archive.size > UINT32_MAX || !place(machine, address, archive.data, archive.size))
        return error_set(err, "the guest's init does not fit in the guest's memory");
    place_parameters(machine, address, archive.size);
    enter_kernel(machine, entry);
    return true;
}

bool machine_boot(struct machine *machine, struct machine_bytes kernel, struct machine_bytes init,
                  struct error *err) {
    if (machine->loaded)
        return error_set(err, "only a new machine can be booted");
    machine->loaded = true;
    struct listener listener = {NULL, err};
    enum machine_stop stop = MACHINE_ENDED;
    if (!load_guest(machine, kernel, init, err) ||
        !run_until(machine, &listener, PHASE_RUNNING, ENGINE_NO_LIMIT, &stop))
        return false;
    if (stop == MACHINE_CANCELLED) {
        errno = ECANCELED;
        return error_errno(err, "the guest did not boot");
    }
    if (machine->state.phase != PHASE_RUNNING) {
        error_set(err, "the guest did not boot: %s", machine->state.message);
        if (machine->console.size > 0)
            error_hint(err, "the kernel's last messages were:\n%s", machine->console.data);
        return false;
    }
    buffer_truncate(&machine->console, 0);
    return true;
}
