#include "debug/gdb/connection.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    BREAK = 3,
    ESCAPE_FLIP = 0x20,
    TRAILER = 3, /* '#' and the checksum */
    HEX = 16,
    PATIENCE_MS = 100,
    PRINTED_AT_ONCE = 1024,
};

static void write_all(struct gdb_connection *connection, const uint8_t *data, size_t size) {
    while (size && !connection->closed) {
        ssize_t sent = send(connection->fd, data, size, MSG_NOSIGNAL);
        connection->closed = sent < 0 && errno != EINTR;
        data += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
}

static void read_some(struct gdb_connection *connection, int wait_ms) {
    uint8_t bytes[GDB_PACKET_SIZE];
    if (poll(&(struct pollfd){connection->fd, POLLIN, 0}, 1, wait_ms) > 0) {
        ssize_t got = recv(connection->fd, bytes, sizeof bytes, 0);
        if (got > 0)
            buffer_append(&connection->received, bytes, (size_t)got);
        connection->closed |= got == 0 || (got < 0 && errno != EINTR);
    }
    connection->closed |=
        connection->received.size > 2 * sizeof bytes + TRAILER || stop_requested(connection->stop);
}

static void consume(struct buffer *buffer, size_t size) {
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_truncate(buffer, buffer->size - size);
}

/* The socket loses nothing, so acknowledgements and checksums are passed over. */
bool gdb_receive(struct gdb_connection *connection, struct buffer *out) {
    struct buffer *in = &connection->received;
    for (; !connection->closed; read_some(connection, PATIENCE_MS)) {
        const uint8_t *start = in->size ? memchr(in->data, '$', in->size) : NULL;
        if (!start)
            continue;
        consume(in, (size_t)(start - in->data));
        const uint8_t *end = memchr(in->data, '#', in->size);
        if (!end || end + TRAILER > in->data + in->size)
            continue;
        buffer_truncate(out, 0);
        buffer_format(out, "%.*s", (int)(end - in->data - 1), in->data + 1);
        consume(in, (size_t)(end + TRAILER - in->data));
        if (!connection->without_acks)
            write_all(connection, (const uint8_t *)"+", 1);
        return true;
    }
    return false;
}

void gdb_send(struct gdb_connection *connection, const void *data, size_t size) {
    AUTO_BUFFER struct buffer packet = {0};
    buffer_append(&packet, "$", 1);
    for (const uint8_t *byte = data; size > 0; byte++, size--) {
        if (*byte && strchr("#$}*", *byte))
            buffer_append(&packet, (uint8_t[]){'}', *byte ^ ESCAPE_FLIP}, 2);
        else
            buffer_append(&packet, byte, 1);
    }
    uint8_t sum = 0;
    for (size_t i = 1; i < packet.size; i++)
        sum += packet.data[i];
    buffer_format(&packet, "#%02x", sum);
    write_all(connection, packet.data, packet.size);
}

void gdb_print(struct gdb_connection *connection, const void *data, size_t size) {
    for (size_t at = 0; at < size; at += PRINTED_AT_ONCE) {
        AUTO_BUFFER struct buffer packet = {0};
        buffer_append(&packet, "O", 1);
        gdb_append_hex(&packet, (const uint8_t *)data + at,
                       size - at < PRINTED_AT_ONCE ? size - at : PRINTED_AT_ONCE);
        gdb_send(connection, packet.data, packet.size);
    }
}

bool gdb_wants_stop(struct gdb_connection *connection) {
    struct buffer *in = &connection->received;
    read_some(connection, 0);
    return connection->closed || (in->size && memchr(in->data, BREAK, in->size));
}

void gdb_append_hex(struct buffer *out, const void *data, size_t size) {
    static const char digits[] = "0123456789abcdef";
    uint8_t *text = buffer_extend(out, 2 * size);
    for (const uint8_t *byte = data; size > 0; byte++, size--) {
        *text++ = (uint8_t)digits[*byte / HEX];
        *text++ = (uint8_t)digits[*byte % HEX];
    }
}

uint64_t gdb_take_number(const char **text) {
    char *end = NULL;
    uint64_t number = strtoull(*text, &end, HEX);
    *text = end + (*end != '\0');
    return number;
}

void gdb_take_hex(const char **text, struct buffer *out) {
    for (; isxdigit((uint8_t)(*text)[0]) && isxdigit((uint8_t)(*text)[1]); *text += 2)
        *buffer_extend(out, 1) = (uint8_t)strtoul((char[]){(*text)[0], (*text)[1], 0}, NULL, HEX);
    *text += **text != '\0';
}
