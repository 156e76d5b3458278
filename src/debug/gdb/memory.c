/* The process's memory, as gdb reads and changes it. */
#include "debug/gdb/internal.h"
#include "debug/symbols/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { LINK_MAP_DYNAMIC = 16 }; /* the offset of l_ld */

#define AUTO_MAPPINGS CLEANUP(guest_mappings_free)

static const struct guest_mapping *find_mapping(struct gdb_server *server, uint64_t address,
                                                struct guest_mappings *mappings) {
    struct error ignored;
    if (!mappings->count)
        guest_mappings(server->view.guest, server->motion.pid, mappings, &ignored);
    return guest_mapping_at(mappings, address);
}

/* For a page that the process has not touched yet. */
static size_t read_from_file(struct gdb_server *server, const struct guest_mapping *mapping,
                             uint64_t address, void *out, size_t size) {
    const char *copy = NULL;
    struct error ignored;
    guest_files_move(server->files, timeline_recorded_position(server->motion.timeline));
    if (!mapping || !guest_files_get_mapped(server->files, mapping, &copy, &ignored) || !copy)
        return 0;
    AUTO_CLOSE int fd = open(copy, O_RDONLY | O_CLOEXEC);
    size_t room = ENGINE_PAGE_SIZE - address % ENGINE_PAGE_SIZE;
    size = size < room ? size : room;
    memset(out, 0, size);
    return pread(fd, out, size, (off_t)(mapping->offset + address - mapping->start)) < 0 ? 0 : size;
}

size_t gdb_read(struct gdb_server *server, uint64_t address, void *out, size_t size) {
    AUTO_MAPPINGS struct guest_mappings mappings = {0};
    uint8_t *bytes = out;
    size_t done = 0;
    for (size_t got = 1; got && done < size; done += got) {
        uint64_t at = address + done;
        got = guest_read(server->view.guest, server->motion.pid, at, bytes + done, size - done);
        if (!got)
            got = read_from_file(server, find_mapping(server, at, &mappings), at, bytes + done,
                                 size - done);
    }
    const struct owed_byte *owed = (const struct owed_byte *)server->owed.data;
    for (size_t i = 0; i < BUFFER_COUNT(&server->owed, *owed); i++)
        if (owed[i].address - address < done)
            bytes[owed[i].address - address] = owed[i].value;
    return done;
}

bool gdb_read_memory(struct gdb_server *server, const char *text, struct buffer *reply,
                     struct error *err UNUSED) {
    uint8_t bytes[GDB_PACKET_SIZE / 2];
    uint64_t address = gdb_take_number(&text);
    uint64_t size = gdb_take_number(&text);
    size_t got = gdb_read(server, address, bytes, size < sizeof bytes ? size : sizeof bytes);
    gdb_append_hex(reply, bytes, got);
    return got || gdb_reply_status(reply, false);
}

/* Moves the process with none of the user's probes. */
static struct motion bare_motion(const struct gdb_server *server) {
    struct motion motion = server->motion;
    motion.breakpoints = motion.watches = (struct buffer){0};
    motion.quiet_signals = UINT64_MAX;
    return motion;
}

/* A fault's signal is on its way by the time that it is an event. The thread had the same
 * registers just before the instruction, where a change can still avert it. */
static bool precede_fault(struct gdb_server *server, struct error *err) {
    struct guest_task task;
    struct halt ignored;
    struct motion motion = bare_motion(server);
    if (server->halt.cause != HALT_SIGNAL || !outcome_signal_is_crash(server->halt.code) ||
        server->kernel_frames || !guest_find_task(motion.guest, server->halt.tid, &task) ||
        task.system_call >= 0)
        return true;
    server->halt.cause = HALT_STEPPED;
    return motion_reach_user(&motion, task.tid, true, &ignored, err);
}

bool gdb_alter(struct gdb_server *server, struct error *err) {
    if (!precede_fault(server, err))
        return false;
    timeline_alter(server->motion.timeline);
    return true;
}

bool gdb_write_memory(struct gdb_server *server, const char *text, struct buffer *reply,
                      struct error *err) {
    AUTO_MAPPINGS struct guest_mappings mappings = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    uint64_t address = gdb_take_number(&text);
    uint64_t size = gdb_take_number(&text);
    gdb_take_hex(&text, &bytes);
    if (size != bytes.size || !size)
        return gdb_reply_status(reply, size == bytes.size);
    for (size_t i = 0; i < size && !guest_is_kernel_address(address); i++) {
        const struct guest_mapping *mapping = find_mapping(server, address + i, &mappings);
        if (!mapping || !mapping->writable)
            return gdb_reply_status(reply, false);
    }
    if (!gdb_alter(server, err))
        return false;
    /* Once any are owed, later ones have to come after those. */
    size_t done =
        server->owed.size && !guest_is_kernel_address(address)
            ? 0
            : guest_write(server->view.guest, server->motion.pid, address, bytes.data, size);
    if (done < size && guest_is_kernel_address(address))
        return gdb_reply_status(reply, false);
    for (; done < size; done++)
        buffer_append(&server->owed, &(struct owed_byte){address + done, bytes.data[done]},
                      sizeof(struct owed_byte));
    return gdb_reply_status(reply, true);
}

/* Two bytes of zeros are `add %al,(%rax)`, and every program has some among its code. */
static uint64_t find_adding_instruction(struct gdb_server *server) {
    AUTO_MAPPINGS struct guest_mappings mappings = {0};
    find_mapping(server, 0, &mappings);
    for (size_t i = mappings.count; i-- > 0;) {
        const struct guest_mapping *code = &mappings.items[i];
        for (uint64_t at = code->start; code->executable && at < code->end;
             at += ENGINE_PAGE_SIZE) {
            uint8_t page[ENGINE_PAGE_SIZE];
            size_t size = guest_read(server->view.guest, server->motion.pid, at, page, sizeof page);
            const uint8_t *found = memmem(page, size, (uint8_t[2]){0}, 2);
            if (found)
                return at + (uint64_t)(found - page);
        }
    }
    return 0;
}

/* Only the kernel can give a process its own copy of a page. So a thread is made to add 0 to it. */
static bool fault_page_in(struct gdb_server *server, uint64_t address, struct halt *out,
                          struct error *err) {
    struct motion motion = bare_motion(server);
    struct guest_task task;
    if (!motion_reach_user(&motion, 0, false, out, err))
        return false;
    if (out->cause != HALT_STEPPED || !guest_find_task(motion.guest, out->tid, &task))
        return true;
    struct guest_task writer = task;
    writer.user.rip = find_adding_instruction(server);
    writer.user.general[RAX] = address - address % ENGINE_PAGE_SIZE;
    timeline_alter(motion.timeline);
    guest_set_registers(motion.guest, &writer);
    if (!motion_step(&motion, task.tid, false, out, err))
        return false;
    timeline_alter(motion.timeline);
    if (out->cause == HALT_STEPPED)
        guest_set_registers(motion.guest, &task);
    return true;
}

bool gdb_settle(struct gdb_server *server, struct halt *out, struct error *err) {
    AUTO_BUFFER struct buffer list = server->owed;
    const struct owed_byte *owed = (const struct owed_byte *)list.data;
    struct guest *guest = server->view.guest;
    server->owed = (struct buffer){0};
    *out = (struct halt){.cause = HALT_STEPPED};
    for (size_t i = 0; i < BUFFER_COUNT(&list, *owed) && out->cause == HALT_STEPPED; i++) {
        if (guest_write(guest, server->motion.pid, owed[i].address, &owed[i].value, 1))
            continue;
        if (!fault_page_in(server, owed[i].address, out, err))
            return false;
        guest_write(guest, server->motion.pid, owed[i].address, &owed[i].value, 1);
    }
    return true;
}

static struct module *module_of_link(struct gdb_server *server, struct process *process,
                                     uint64_t link) {
    uint64_t dynamic = 0;
    gdb_read(server, link + LINK_MAP_DYNAMIC, &dynamic, sizeof dynamic);
    const struct guest_mapping *data = process_mapping_at(process, dynamic);
    for (size_t i = 0; i < process->module_count; i++) {
        struct module *module = &process->modules[i];
        if (data ? strcmp(module->code->path, data->path) == 0 : module->is_program)
            return process_load(process, module) ? module : NULL;
    }
    return NULL;
}

bool gdb_locate_thread_local(struct gdb_server *server, const char *text, struct buffer *reply,
                             struct error *err) {
    uint32_t tid = gdb_take_thread(&text);
    uint64_t offset = gdb_take_number(&text);
    struct process *process = NULL;
    struct guest_task task;
    uint64_t block = 0;
    bool found = gdb_find_thread(server, tid, &task) &&
                 process_open(&process, &server->view, server->motion.pid, err);
    if (found) {
        process->position = timeline_recorded_position(server->motion.timeline);
        struct module *module = module_of_link(server, process, gdb_take_number(&text));
        found = module && process_thread_block(process, module, task.user.fs_base, &block);
    }
    process_close(process);
    if (found)
        buffer_format(reply, "%" PRIx64, block + offset);
    return found || gdb_reply_status(reply, false);
}
