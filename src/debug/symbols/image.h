/* An x86-64 ELF file, open for reading. */
#pragma once

#include "base/buffer.h"

#include <gelf.h>
#include <stdbool.h>

/* A zeroed one is closed. */
struct image {
    Elf *elf;
    int fd;
    char *path;         /* on the host, or NULL if it came from memory */
    struct buffer copy; /* of that memory */
};

#define AUTO_IMAGE CLEANUP(image_close)

/* These fail, leaving *out closed, for anything else. `path` may be NULL. */
bool image_open(struct image *out, const char *path);
bool image_open_memory(struct image *out, const void *data, size_t size);
void image_close(struct image *image);

/* NULL unless it is there and has contents. */
Elf_Scn *image_section(const struct image *image, const char *name);
bool image_has_debug_information(const struct image *image);
/* The first of this type. */
bool image_segment(const struct image *image, uint32_t type, GElf_Phdr *out);

/* In hex, or NULL if it has none. The caller frees it. */
char *image_build_id(const struct image *image);
char *image_format_build_id(const void *bytes, size_t size);
