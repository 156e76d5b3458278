#include "builder_outputs.h"

#include "guest/nix.h"
#include "job.h"
#include "monitor.h"

#define OPENSSL_API_COMPAT 10101
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALIGNMENT = 8 };

struct archive {
    SHA256_CTX hash;
    uint64_t size;
    const char *output;
    char path[PATH_MAX];
};

static struct { char *start, *end; } outputs;

void builder_take_outputs(void) {
    int fd = (int)MUST(open(ABI_NIX_OUTPUTS, O_RDONLY));
    struct stat status;
    MUST(fstat(fd, &status));
    outputs.start = must_allocate(status.st_size + 2, 1);
    outputs.end = outputs.start + MUST(read(fd, outputs.start, status.st_size));
    close(fd);
    MUST(unlink(ABI_NIX_OUTPUTS));
}

static _Noreturn void refuse(const struct archive *archive, const char *why) {
    monitor_fail("Nix would not accept the output %s: %s: %s", archive->output, archive->path, why);
}

static void add_bytes(struct archive *archive, const void *data, size_t size) {
    SHA256_Update(&archive->hash, data, size);
    archive->size += size;
}

static void add_padding(struct archive *archive) {
    add_bytes(archive, (char[ALIGNMENT]){0}, -archive->size % ALIGNMENT);
}

static void add_string(struct archive *archive, const char *text) {
    uint64_t length = strlen(text);
    add_bytes(archive, &length, sizeof length);
    add_bytes(archive, text, length);
    add_padding(archive);
}

static void add_strings(struct archive *archive, const char *const *list) {
    for (; *list; list++)
        add_string(archive, *list);
}

#define ADD(archive, ...) add_strings(archive, (const char *const[]){__VA_ARGS__, NULL})

static void add_regular(struct archive *archive, const struct stat *status) {
    static char piece[PIECE_SIZE];
    ADD(archive, "regular");
    if (status->st_mode & S_IXUSR)
        ADD(archive, "executable", "");
    ADD(archive, "contents");
    add_bytes(archive, &(uint64_t){status->st_size}, sizeof(uint64_t));
    int fd = open(archive->path, O_RDONLY);
    for (ssize_t size; (size = read(fd, piece, sizeof piece));) {
        if (size < 0)
            refuse(archive, "it cannot be read");
        add_bytes(archive, piece, size);
    }
    close(fd);
    add_padding(archive);
}

static void add_link(struct archive *archive) {
    static char target[PATH_MAX + 1];
    target[MUST(readlink(archive->path, target, PATH_MAX))] = '\0';
    ADD(archive, "symlink", "target", target);
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void add_node(struct archive *archive);

/* Init has no locale, so alphasort() orders by bytes. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than a path is long
static void add_directory(struct archive *archive) {
    struct dirent **entries = NULL;
    int count = (int)MUST(scandir(archive->path, &entries, is_entry, alphasort));
    size_t length = strlen(archive->path);
    ADD(archive, "directory");
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        size_t room = sizeof archive->path - length;
        if ((size_t)snprintf(archive->path + length, room, "/%s", name) >= room)
            refuse(archive, strerror(ENAMETOOLONG));
        ADD(archive, "entry", "(", "name", name, "node");
        add_node(archive);
        ADD(archive, ")");
        free(entries[i]);
    }
    archive->path[length] = '\0';
    free((void *)entries);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_node(struct archive *archive) {
    struct stat status;
    MUST(lstat(archive->path, &status));
    ADD(archive, "(", "type");
    if (S_ISREG(status.st_mode))
        add_regular(archive, &status);
    else if (S_ISLNK(status.st_mode))
        add_link(archive);
    else if (S_ISDIR(status.st_mode))
        add_directory(archive);
    else
        refuse(archive, "it is not a regular file, a directory or a link");
    ADD(archive, ")");
}

/* Nix's base 32 has an alphabet of its own, and starts from the last bits. */
static void print_hash(FILE *out, const uint8_t hash[SHA256_DIGEST_LENGTH]) {
    enum { BITS = 5, LAST_DIGIT = (SHA256_DIGEST_LENGTH * CHAR_BIT - 1) / BITS };
    static const char digits[] = "0123456789abcdfghijklmnpqrsvwxyz";
    fputs("sha256:", out);
    for (int bit = LAST_DIGIT * BITS; bit >= 0; bit -= BITS) {
        int byte = bit / CHAR_BIT;
        unsigned pair =
            hash[byte] | (byte + 1 < SHA256_DIGEST_LENGTH ? hash[byte + 1] << CHAR_BIT : 0);
        fputc(digits[(pair >> bit % CHAR_BIT) % (1U << BITS)], out);
    }
}

static void report_output(const char *name, const char *path) {
    static struct archive archive;
    archive = (struct archive){.output = name};
    snprintf(archive.path, sizeof archive.path, "%s", path);
    struct stat status;
    if (lstat(path, &status) < 0)
        monitor_fail("the builder did not make its output %s, %s", name, path);
    if (!S_ISLNK(status.st_mode) && status.st_mode & (S_IWGRP | S_IWOTH))
        refuse(&archive, "others may write to it");
    SHA256_Init(&archive.hash);
    ADD(&archive, "nix-archive-1");
    add_node(&archive);
    uint8_t hash[SHA256_DIGEST_LENGTH];
    SHA256_Final(hash, &archive.hash);

    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        monitor_broken("cannot allocate memory");
    fprintf(out, "%s%c%s%c", name, '\0', path, '\0');
    print_hash(out, hash);
    fclose(out);
    struct abi_request mark = {
        .arguments = {archive.size, [3] = ABI_MARK_BUILT}, .data = (uintptr_t)text, .size = size};
    MUST(monitor_call(ABI_CALL_MARK, mark));
    free(text);
}

void builder_report_outputs(void) {
    for (char *next = outputs.start; next < outputs.end;) {
        const char *name = strings_take(&next);
        report_output(name, strings_take(&next));
    }
}
