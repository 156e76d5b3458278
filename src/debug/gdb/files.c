/* Copies of the process's programs, debug files and sources, where gdb will look for them. */
#include "debug/gdb/internal.h"
#include "debug/image.h"
#include "debug/lookup.h"
#include "debug/ownership.h"
#include "debug/process.h"
#include "debug/symbols_cache.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LIBRARIES = 4096, MAX_HEADERS = 256, MAX_DYNAMIC = 1024 };

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"
#define PRINTERS "/usr/share/gcc/python"
#define AUTO_STRINGS CLEANUP(string_list_free)

static bool is_new(struct gdb_server *server, const char *path) {
    return *path == '/' &&
           (*tally_at(&server->fetched, tally_key_bytes(0, path, strlen(path))))++ == 0;
}

static void add_new(struct gdb_server *server, struct string_list *list, const char *path) {
    if (is_new(server, path))
        string_list_add(list, path);
}

static void add_named(struct gdb_server *server, struct string_list *list, uint64_t address) {
    char path[PATH_MAX] = "";
    for (size_t i = 0; address && i + 1 < sizeof path; i++)
        if (!gdb_read(server, address + i, &path[i], 1) || !path[i])
            break;
    add_new(server, list, path);
}

static uint64_t auxiliary_value(const struct buffer *vector, uint64_t type) {
    const Elf64_auxv_t *entries = (const Elf64_auxv_t *)vector->data;
    for (size_t i = 0; i < vector->size / sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

static void add_libraries(struct gdb_server *server, struct string_list *list, uint64_t dynamic) {
    Elf64_Dyn entry = {0};
    for (size_t i = 0; i < MAX_DYNAMIC && entry.d_tag != DT_DEBUG; i++)
        if (!gdb_read(server, dynamic + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag)
            return;
    struct r_debug debug = {0};
    gdb_read(server, entry.d_un.d_ptr, &debug, sizeof debug);
    struct link_map link = {.l_next = debug.r_map};
    for (size_t i = 0; i < MAX_LIBRARIES && link.l_next &&
                       gdb_read(server, (uintptr_t)link.l_next, &link, sizeof link) == sizeof link;
         i++)
        add_named(server, list, (uintptr_t)link.l_name);
}

/* gdb goes by the names that the loader has, which are often links. */
static void list_new_objects(struct gdb_server *server, struct string_list *list) {
    AUTO_FREE char *program = NULL;
    AUTO_BUFFER struct buffer vector = {0};
    struct error ignored;
    if (!guest_program(server->view.guest, server->motion.pid, &program, &vector, &ignored))
        return;
    add_new(server, list, program);
    uint64_t headers = auxiliary_value(&vector, AT_PHDR);
    uint64_t count = auxiliary_value(&vector, AT_PHNUM);
    uint64_t bias = 0;
    Elf64_Phdr header;
    for (size_t i = 0; i < count && i < MAX_HEADERS &&
                       gdb_read(server, headers + i * sizeof header, &header, sizeof header);
         i++) {
        if (header.p_type == PT_PHDR)
            bias = headers - header.p_vaddr;
        if (header.p_type == PT_INTERP)
            add_named(server, list, bias + header.p_vaddr);
        if (header.p_type == PT_DYNAMIC)
            add_libraries(server, list, bias + header.p_vaddr);
    }
}

static void list_sources(struct gdb_server *server, const char *copy, struct string_list *out) {
    AUTO_IMAGE struct image image;
    Dwarf *dwarf = image_open(&image, copy) ? dwarf_begin_elf(image.elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        Dwarf_Attribute attribute;
        const char *directory = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &attribute));
        Dwarf_Files *files = NULL;
        size_t count = 0;
        if (dwarf_getsrcfiles(&root, &files, &count) != 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            const char *name = dwarf_filesrc(files, i, NULL, NULL);
            AUTO_FREE char *joined =
                name && *name != '/' && directory ? memory_format("%s/%s", directory, name) : NULL;
            if (name)
                add_new(server, out, joined ? joined : name);
        }
    }
    dwarf_end(dwarf);
}

static bool have_same_contents(const char *first, const char *second) {
    CLEANUP(file_unmap) struct mapped_file a = {0};
    CLEANUP(file_unmap) struct mapped_file b = {0};
    struct error ignored;
    struct stat status;
    return stat(first, &status) == 0 && S_ISREG(status.st_mode) && file_map(&a, first, &ignored) &&
           file_map(&b, second, &ignored) && a.size == b.size &&
           (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

/* Where the host has the very same sources, gdb uses those, so that an editor opens the user's own
 * files. Elsewhere it has to be kept from a file that only has the same name. */
static void fetch_sources(struct gdb_server *server, const struct string_list *sources) {
    struct error ignored;
    guest_files_prefetch(server->files, sources, &ignored);
    for (size_t i = 0; i < sources->count; i++) {
        const char *path = sources->items[i];
        const char *copy = NULL;
        if (!guest_files_get(server->files, path, &copy, &ignored) || !copy)
            continue;
        /* Or gdb would warn that it is newer than the program. */
        utimensat(AT_FDCWD, copy, (struct timespec[2]){{1, 0}, {1, 0}}, 0);
        size_t length = 1 + strspn(path + 1, PLAIN);
        AUTO_FREE char *folder = memory_format("%.*s", (int)length, path);
        if (length > 1 && (!path[length] || path[length] == '/') &&
            !have_same_contents(path, copy) &&
            (*tally_at(&server->fetched, tally_key_bytes(1, folder, length)))++ == 0)
            string_list_add(&server->source_folders, folder);
    }
}

/* A test may have removed or replaced the program that it runs. */
static void fetch_removed(struct gdb_server *server) {
    CLEANUP(guest_mappings_free) struct guest_mappings mappings = {0};
    struct error ignored;
    const char *copy = NULL;
    guest_mappings(server->view.guest, server->motion.pid, &mappings, &ignored);
    for (size_t i = 0; i < mappings.count; i++)
        if (mappings.items[i].executable && mappings.items[i].deleted)
            guest_files_get_mapped(server->files, &mappings.items[i], &copy, &ignored);
}

void gdb_fetch_objects(struct gdb_server *server) {
    AUTO_STRINGS struct string_list objects = {0};
    AUTO_STRINGS struct string_list sources = {0};
    struct guest_files *files = server->files;
    struct error ignored;
    list_new_objects(server, &objects);
    if (!objects.count)
        return;
    guest_files_move(files, timeline_recorded_position(server->motion.timeline));
    fetch_removed(server);
    guest_files_prefetch(files, &objects, &ignored);
    for (size_t i = 0; i < objects.count; i++) {
        const char *path = objects.items[i];
        const char *copy = NULL;
        if (!guest_files_get(files, path, &copy, &ignored) || !copy)
            continue;
        server->uses_cplusplus |= strstr(path, "/libstdc++") != NULL;
        AUTO_FREE char *debug = lookup_debug_file(files, path, copy);
        free(lookup_shared_debug_file(files, path, debug ? debug : copy));
        if (!ownership_is_runtime(path))
            list_sources(server, debug ? debug : copy, &sources);
    }
    fetch_sources(server, &sources);
}

__attribute__((format(printf, 2, 3))) static void add_command(struct string_list *list,
                                                              const char *format, ...) {
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    string_list_add(list, (const char *)text.data);
}

void gdb_server_commands(struct gdb_server *server, struct string_list *out) {
    const char *root = gdb_server_directory(server);
    const char *servers = getenv("DEBUGINFOD_URLS");
    add_command(out, "set sysroot %s", root);
    add_command(out, "set directories $cdir:%s", root);
    for (size_t i = 0; i < server->source_folders.count; i++)
        add_command(out, "set substitute-path %s \"%s%s\"", server->source_folders.items[i], root,
                    server->source_folders.items[i]);
    /* The guest's files are not trusted to bring scripts. */
    add_command(out, "set auto-load python-scripts off");
    if (servers && *servers)
        add_command(out, "set debuginfod enabled on");
    if (server->uses_cplusplus && access(PRINTERS "/libstdcxx", R_OK) == 0)
        add_command(out, "python import sys; sys.path.insert(0, '" PRINTERS "'); "
                         "from libstdcxx.v6 import register_libstdcxx_printers as r; r(None)");
}

char *gdb_server_kernel(struct gdb_server *server, const char *candidate) {
    struct process *kernel = process_open_kernel(&server->view, candidate);
    process_close(kernel);
    return kernel ? memory_copy_string(candidate) : symbols_find_kernel(server->symbols);
}
