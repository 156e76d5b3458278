#include "run/guest_tar.h"

#include "base/file.h"
#include "base/u64_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tar.h>

enum {
    BLOCK_SIZE = 512,
    END_BLOCKS = 2,
    NAME_SIZE = 100,
    PREFIX_SIZE = 155,
    OWNER_SIZE = 32,
    SHORT_NUMBER = 8,
    LONG_NUMBER = 12,
    BITS_PER_DIGIT = 3,
    EXTENDED_TYPE = 'x',
    FLUSH_SIZE = 1 << 16,
    /* A generated file has to be held until its size is known. */
    MAX_GENERATED_SIZE = 64 << 20,
};

struct header {
    char name[NAME_SIZE], mode[SHORT_NUMBER], uid[SHORT_NUMBER], gid[SHORT_NUMBER];
    char size[LONG_NUMBER], time[LONG_NUMBER], checksum[SHORT_NUMBER], type, target[NAME_SIZE];
    char magic[TMAGLEN], version[TVERSLEN], user[OWNER_SIZE], group[OWNER_SIZE];
    char major[SHORT_NUMBER], minor[SHORT_NUMBER], prefix[PREFIX_SIZE], unused[LONG_NUMBER];
};

_Static_assert(sizeof(struct header) == BLOCK_SIZE, "a header is one block");

struct archive_writer {
    int fd;
    const char *fd_name;
    struct buffer out;
    char *top;            /* the first member's name */
    size_t top_length;    /* of its path in the guest */
    struct u64_map links; /* from a file with several names to one more than an index of `names` */
    struct string_list names;

    /* The regular file in hand, if `name` is not NULL. */
    char *name;
    struct abi_file facts;
    uint64_t written;
    struct buffer held;
};

static void writer_free(struct archive_writer *writer) {
    buffer_free(&writer->out);
    buffer_free(&writer->held);
    u64_map_free(&writer->links);
    string_list_free(&writer->names);
    free(writer->top);
    free(writer->name);
}

static bool flush(struct archive_writer *writer, size_t threshold, struct error *err) {
    struct buffer *out = &writer->out;
    if (out->size < threshold)
        return true;
    bool ok = file_write_fd(writer->fd, writer->fd_name, out->data, out->size, err);
    buffer_truncate(out, 0);
    return ok;
}

static void pad(struct buffer *out, uint64_t written) {
    buffer_pad(out, out->size + (BLOCK_SIZE - written % BLOCK_SIZE) % BLOCK_SIZE);
}

/* A record starts with its own length, digits included. */
static void add_record(struct buffer *records, const char *key, const char *value) {
    size_t rest = strlen(key) + strlen(value) + strlen(" =\n");
    size_t length = rest;
    while (length != rest + (size_t)snprintf(NULL, 0, "%zu", length))
        length++;
    buffer_format(records, "%zu %s=%s\n", length, key, value);
}

/* Returns false, and leaves 0 there, if it does not fit. */
static bool put_number(char *field, size_t size, uint64_t value) {
    bool fits = value >> ((size - 1) * BITS_PER_DIGIT) == 0;
    snprintf(field, size, "%0*" PRIo64, (int)size - 1, fits ? value : 0);
    return fits;
}

static void put_or_record_number(char *field, size_t size, int64_t value, const char *key,
                                 struct buffer *records) {
    if (put_number(field, size, (uint64_t)value))
        return;
    AUTO_FREE char *text = memory_format("%" PRId64, value);
    add_record(records, key, text);
}

static void put_or_record_name(char field[NAME_SIZE], const char *value, const char *key,
                               struct buffer *records) {
    memcpy(field, value, strnlen(value, NAME_SIZE));
    if (strlen(value) > NAME_SIZE)
        add_record(records, key, value);
}

static void add_block(struct buffer *out, struct header *header) {
    memcpy(header->magic, TMAGIC, TMAGLEN);
    memcpy(header->version, TVERSION, TVERSLEN);
    memset(header->checksum, ' ', sizeof header->checksum);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof *header; i++)
        sum += ((const uint8_t *)header)[i];
    put_number(header->checksum, sizeof header->checksum - 1, sum);
    buffer_append(out, header, sizeof *header);
}

static void add_header(struct buffer *out, const struct abi_file *facts, char type,
                       const char *name, const char *target) {
    AUTO_BUFFER struct buffer records = {0};
    struct header header = {.type = type};
    put_or_record_name(header.name, name, "path", &records);
    put_or_record_name(header.target, target, "linkpath", &records);
    put_number(header.mode, sizeof header.mode, facts->mode & ALLPERMS);
    put_or_record_number(header.uid, sizeof header.uid, facts->uid, "uid", &records);
    put_or_record_number(header.gid, sizeof header.gid, facts->gid, "gid", &records);
    put_or_record_number(header.size, sizeof header.size,
                         type == REGTYPE ? (int64_t)facts->size : 0, "size", &records);
    put_or_record_number(header.time, sizeof header.time, facts->modified_seconds, "mtime",
                         &records);
    put_number(header.major, sizeof header.major, facts->major);
    put_number(header.minor, sizeof header.minor, facts->minor);
    if (records.size > 0) {
        struct header extended = {.name = "PaxHeader", .type = EXTENDED_TYPE};
        put_number(extended.mode, sizeof extended.mode, S_IRUSR);
        put_number(extended.size, sizeof extended.size, records.size);
        add_block(out, &extended);
        buffer_append(out, records.data, records.size);
        pad(out, records.size);
    }
    add_block(out, &header);
}

static bool finish_member(struct archive_writer *writer, struct error *err) {
    AUTO_FREE char *name = writer->name;
    writer->name = NULL;
    if (!name)
        return true;
    if (writer->facts.generated) {
        writer->facts.size = writer->written;
        add_header(&writer->out, &writer->facts, REGTYPE, name, "");
        buffer_append(&writer->out, writer->held.data, writer->held.size);
        buffer_truncate(&writer->held, 0);
    }
    pad(&writer->out, writer->written);
    return writer->written == writer->facts.size ||
           error_set(err, "%s gave %" PRIu64 " bytes, but its size is %llu", name, writer->written,
                     writer->facts.size);
}

static char *member_name(struct archive_writer *writer, const struct guest_file *file) {
    if (!writer->top) {
        AUTO_FREE char *confined = file_confine_path(file->path);
        const char *slash = strrchr(confined, '/');
        writer->top = memory_copy_string(slash ? slash + 1 : *confined ? confined : ".");
        writer->top_length = strlen(file->path);
    }
    AUTO_FREE char *below = file_confine_path(file->path + strnlen(file->path, writer->top_length));
    return memory_format("%s%s%s%s", writer->top, *below ? "/" : "", below,
                         S_ISDIR(file->facts.mode) ? "/" : "");
}

/* The name that the file already has in the archive, or NULL. */
static const char *earlier_name(struct archive_writer *writer, const struct abi_file *facts,
                                const char *name) {
    if (facts->links < 2 || !S_ISREG(facts->mode) || facts->generated)
        return NULL;
    uint64_t *number =
        u64_map_at(&writer->links, hash_number(hash_number(0, facts->device), facts->inode));
    if (*number)
        return writer->names.items[*number - 1];
    string_list_add(&writer->names, name);
    *number = writer->names.count;
    return NULL;
}

/* 0 for a socket, which tar has no type for. */
static char type_of(uint32_t mode) {
    static const struct {
        uint32_t format;
        char type;
    } types[] = {{S_IFREG, REGTYPE}, {S_IFDIR, DIRTYPE}, {S_IFLNK, SYMTYPE},
                 {S_IFCHR, CHRTYPE}, {S_IFBLK, BLKTYPE}, {S_IFIFO, FIFOTYPE}};
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++)
        if ((mode & S_IFMT) == types[i].format)
            return types[i].type;
    return 0;
}

static bool add_member(void *context, const struct guest_file *file, struct error *err) {
    struct archive_writer *writer = context;
    if (!finish_member(writer, err))
        return false;
    AUTO_FREE char *name = member_name(writer, file);
    const char *earlier = earlier_name(writer, &file->facts, name);
    char type = type_of(file->facts.mode);
    if (earlier)
        type = LNKTYPE;
    if (type && !(type == REGTYPE && file->facts.generated))
        add_header(&writer->out, &file->facts, type, name, earlier ? earlier : file->target);
    if (type == REGTYPE) {
        writer->name = memory_copy_string(name);
        writer->facts = file->facts;
        writer->written = 0;
    }
    return flush(writer, FLUSH_SIZE, err);
}

static bool add_data(void *context, struct machine_bytes data, struct error *err) {
    struct archive_writer *writer = context;
    if (!writer->name)
        return true;
    writer->written += data.size;
    if (writer->facts.generated && writer->written > MAX_GENERATED_SIZE)
        return error_set(err, "%s has no size, and goes on for more than %d bytes", writer->name,
                         MAX_GENERATED_SIZE);
    buffer_append(writer->facts.generated ? &writer->held : &writer->out, data.data, data.size);
    return flush(writer, FLUSH_SIZE, err);
}

bool guest_tar_write(int fd, const char *name, struct machine *machine,
                     const struct file_request *request, struct error *err) {
    CLEANUP(writer_free) struct archive_writer writer = {.fd = fd, .fd_name = name};
    struct file_request whole = *request;
    whole.flags = ABI_FILES_RECURSIVE | ABI_FILES_CONTENTS;
    struct file_visitor visitor = {add_member, add_data, &writer};
    if (!inspect_files(machine, &whole, &visitor, err) || !finish_member(&writer, err))
        return false;
    buffer_pad(&writer.out, writer.out.size + (size_t)END_BLOCKS * BLOCK_SIZE);
    return flush(&writer, 0, err);
}
