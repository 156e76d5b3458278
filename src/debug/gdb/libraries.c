/* The program and libraries that the process has loaded, as its dynamic loader lists them. */
#include "base/file.h"
#include "debug/gdb/internal.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <string.h>

enum { MAX_LIBRARIES = 4096, MAX_HEADERS = 256, MAX_DYNAMIC = 1024 };

struct listing {
    struct string_list paths;
    struct buffer xml;
    uint64_t program_link;
};

static void listing_free(struct listing *listing) {
    string_list_free(&listing->paths);
    buffer_free(&listing->xml);
}

static void read_path(struct gdb_server *server, uint64_t address, char path[PATH_MAX]) {
    memset(path, 0, PATH_MAX);
    for (size_t i = 0; address && i + 1 < PATH_MAX; i++)
        if (!gdb_read(server, address + i, &path[i], 1) || !path[i])
            break;
}

static uint64_t auxiliary_value(const struct buffer *vector, uint64_t type) {
    const Elf64_auxv_t *entries = (const Elf64_auxv_t *)vector->data;
    for (size_t i = 0; i < BUFFER_COUNT(vector, *entries); i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

/* gdb would take a relative name, or one that climbs, for a file of the host's. The caller frees
 * the result, which is NULL for what has no file. */
static char *confined_name(struct gdb_server *server, const char *name, uint64_t inside) {
    CLEANUP(guest_mappings_free) struct guest_mappings mappings = {0};
    struct error ignored;
    if (*name != '/' || strstr(name, "/../")) {
        guest_mappings(server->view.guest, server->motion.pid, &mappings, &ignored);
        const struct guest_mapping *mapping = guest_mapping_at(&mappings, inside);
        name = mapping ? mapping->path : "";
    }
    AUTO_FREE char *relative = file_confine_path(name);
    return *name == '/' ? memory_format("/%s", relative) : NULL;
}

static void add_library(struct listing *out, struct gdb_server *server, uint64_t address,
                        const struct link_map *link) {
    char name[PATH_MAX];
    read_path(server, (uintptr_t)link->l_name, name);
    AUTO_FREE char *path = server->is_foreign ? confined_name(server, name, (uintptr_t)link->l_ld)
                                              : memory_copy_string(name);
    if (!path)
        return;
    string_list_add(&out->paths, path);
    buffer_format(&out->xml, "<library name=\"");
    for (const char *at = path; *at; at++)
        buffer_format(&out->xml, strchr("<>&\"", *at) ? "&#%d;" : "%c", *at);
    buffer_format(&out->xml,
                  "\" lm=\"%#" PRIx64 "\" l_addr=\"%#" PRIx64 "\" l_ld=\"%p\" lmid=\"0\"/>",
                  address, link->l_addr, (void *)link->l_ld);
}

static void add_libraries(struct listing *out, struct gdb_server *server, uint64_t dynamic) {
    Elf64_Dyn entry = {0};
    for (size_t i = 0; i < MAX_DYNAMIC && entry.d_tag != DT_DEBUG; i++)
        if (!gdb_read(server, dynamic + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag)
            return;
    struct r_debug debug = {0};
    gdb_read(server, entry.d_un.d_ptr, &debug, sizeof debug);
    out->program_link = (uintptr_t)debug.r_map;
    struct link_map link = {.l_next = debug.r_map};
    for (size_t i = 0; i < MAX_LIBRARIES && link.l_next; i++) {
        uint64_t address = (uintptr_t)link.l_next;
        if (gdb_read(server, address, &link, sizeof link) != sizeof link)
            return;
        if (i > 0)
            add_library(out, server, address, &link);
    }
}

static void list(struct listing *out, struct gdb_server *server) {
    AUTO_FREE char *program = NULL;
    AUTO_BUFFER struct buffer vector = {0};
    struct error ignored;
    if (!guest_program(server->view.guest, server->motion.pid, &program, &vector, &ignored))
        return;
    string_list_add(&out->paths, program);
    uint64_t headers = auxiliary_value(&vector, AT_PHDR);
    uint64_t count = auxiliary_value(&vector, AT_PHNUM);
    uint64_t bias = 0;
    Elf64_Phdr header;
    for (size_t i = 0; i < count && i < MAX_HEADERS &&
                       gdb_read(server, headers + i * sizeof header, &header, sizeof header);
         i++) {
        char loader[PATH_MAX];
        if (header.p_type == PT_PHDR)
            bias = headers - header.p_vaddr;
        if (header.p_type == PT_INTERP) {
            read_path(server, bias + header.p_vaddr, loader);
            string_list_add(&out->paths, loader);
        }
        if (header.p_type == PT_DYNAMIC)
            add_libraries(out, server, bias + header.p_vaddr);
    }
}

struct string_list gdb_list_objects(struct gdb_server *server) {
    struct listing listing = {0};
    list(&listing, server);
    buffer_free(&listing.xml);
    return listing.paths;
}

bool gdb_describe_libraries(struct gdb_server *server, const char *text, struct buffer *reply,
                            struct error *err UNUSED) {
    CLEANUP(listing_free) struct listing listing = {0};
    AUTO_BUFFER struct buffer xml = {0};
    list(&listing, server);
    buffer_format(&xml, "<library-list-svr4 version=\"1.0\" main-lm=\"%#" PRIx64 "\">",
                  listing.program_link);
    buffer_append(&xml, listing.xml.data, listing.xml.size);
    buffer_format(&xml, "</library-list-svr4>");
    return gdb_reply_part(reply, text, &xml);
}
