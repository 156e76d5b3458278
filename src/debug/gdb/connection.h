/* The packets of gdb's remote protocol, on a socket. */
#pragma once

#include "base/buffer.h"
#include "run/stop.h"

enum { GDB_PACKET_SIZE = 1 << 16 };

struct gdb_connection {
    int fd;
    const struct stop *stop;
    bool without_acks;
    bool closed;
    struct buffer received;
};

/* Waits for a packet, and replaces *out with its text. It fails once the other side has gone, has
 * sent more than GDB_PACKET_SIZE bytes in one, or the command is to stop. */
bool gdb_receive(struct gdb_connection *connection, struct buffer *out);
/* Any bytes will do. */
void gdb_send(struct gdb_connection *connection, const void *data, size_t size);
/* Has gdb print the bytes. Only while the target runs, or a `monitor` command does. */
void gdb_print(struct gdb_connection *connection, const void *data, size_t size);
/* Whether gdb has asked to stop, or gone. It does not wait. */
bool gdb_wants_stop(struct gdb_connection *connection);

void gdb_append_hex(struct buffer *out, const void *data, size_t size);
/* These pass over what they read, and one separator. Where there are no digits, they give 0 or
 * nothing. */
uint64_t gdb_take_number(const char **text);
void gdb_take_hex(const char **text, struct buffer *out);
