/* The guest's files, for a gdb that was not told where the copies are, and reads them remotely. */
#include "debug/gdb/internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The protocol's own numbers. */
#define NO_SUCH_FILE "F-1,2"
#define BAD_DESCRIPTOR "F-1,9"
#define READ_ONLY "F-1,1e"

enum { MAX_DESCRIPTOR = 1 << 16 };

/* These change as the process runs, so no copy will do. */
static int open_mappings(struct gdb_server *server) {
    CLEANUP(guest_mappings_free) struct guest_mappings mappings = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    int fd = -1;
    guest_mappings(server->view.guest, server->motion.pid, &mappings, &ignored);
    for (size_t i = 0; i < mappings.count; i++) {
        const struct guest_mapping *item = &mappings.items[i];
        buffer_format(&text, "%" PRIx64 "-%" PRIx64 " r%c%c%c %08" PRIx64 " 00:00 0 ", item->start,
                      item->end, item->writable ? 'w' : '-', item->executable ? 'x' : '-',
                      item->shared ? 's' : 'p', item->offset);
        text_escape(&text, item->path, strlen(item->path));
        buffer_format(&text, "\n");
    }
    if (file_open_temporary(&fd, NULL, &ignored))
        file_write_fd(fd, "maps", text.data, text.size, &ignored);
    return fd;
}

static int open_in_guest(struct gdb_server *server, const char *path) {
    const char *copy = NULL;
    struct error ignored;
    if (strncmp(path, "/proc/", strlen("/proc/")) == 0)
        return strcmp(strrchr(path, '/'), "/maps") == 0 ? open_mappings(server) : -1;
    guest_files_move(server->files, timeline_recorded_position(server->motion.timeline));
    return *path == '/' && guest_files_get(server->files, path, &copy, &ignored) && copy
               ? open(copy, O_RDONLY | O_CLOEXEC)
               : -1;
}

bool gdb_open_file(struct gdb_server *server, const char *text, struct buffer *reply,
                   struct error *err UNUSED) {
    AUTO_BUFFER struct buffer path = {0};
    gdb_take_hex(&text, &path);
    bool writes = gdb_take_number(&text) != 0;
    int fd = writes || !path.size ? -1 : open_in_guest(server, (const char *)path.data);
    if (fd < 0) {
        buffer_format(reply, writes ? READ_ONLY : NO_SUCH_FILE);
        return true;
    }
    *tally_at(&server->open_files, (uint64_t)fd) = 1;
    buffer_format(reply, "F%x", fd);
    return true;
}

bool gdb_read_file(struct gdb_server *server, const char *text, struct buffer *reply,
                   struct error *err UNUSED) {
    uint8_t bytes[GDB_PACKET_SIZE / 2];
    uint64_t fd = gdb_take_number(&text);
    uint64_t size = gdb_take_number(&text);
    ssize_t got = tally_get(&server->open_files, fd)
                      ? pread((int)fd, bytes, size < sizeof bytes ? size : sizeof bytes,
                              (off_t)gdb_take_number(&text))
                      : -1;
    if (got < 0) {
        buffer_format(reply, BAD_DESCRIPTOR);
        return true;
    }
    buffer_format(reply, "F%zx;", (size_t)got);
    buffer_append(reply, bytes, (size_t)got);
    return true;
}

static bool close_file(struct gdb_server *server, uint64_t fd) {
    if (!tally_get(&server->open_files, fd))
        return false;
    *tally_at(&server->open_files, fd) = 0;
    return close((int)fd) == 0;
}

bool gdb_close_file(struct gdb_server *server, const char *text, struct buffer *reply,
                    struct error *err UNUSED) {
    buffer_format(reply, close_file(server, gdb_take_number(&text)) ? "F0" : BAD_DESCRIPTOR);
    return true;
}

void gdb_close_files(struct gdb_server *server) {
    for (uint64_t fd = 0; fd < MAX_DESCRIPTOR; fd++)
        close_file(server, fd);
}
