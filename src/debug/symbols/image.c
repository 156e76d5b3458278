#include "debug/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool accept_or_close(struct image *image) {
    GElf_Ehdr header;
    if (image->elf && gelf_getclass(image->elf) == ELFCLASS64 &&
        gelf_getehdr(image->elf, &header) && header.e_machine == EM_X86_64)
        return true;
    image_close(image);
    return false;
}

bool image_open(struct image *out, const char *path) {
    *out = (struct image){0};
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    *out = (struct image){
        .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL), .fd = fd, .path = memory_copy_string(path)};
    return accept_or_close(out);
}

bool image_open_memory(struct image *out, const void *data, size_t size) {
    *out = (struct image){0};
    buffer_append(&out->copy, data, size);
    elf_version(EV_CURRENT);
    out->elf = elf_memory((char *)out->copy.data, size);
    return accept_or_close(out);
}

void image_close(struct image *image) {
    elf_end(image->elf);
    if (image->path)
        close(image->fd);
    free(image->path);
    buffer_free(&image->copy);
    *image = (struct image){0};
}

Elf_Scn *image_section(const struct image *image, const char *name) {
    size_t names = 0;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(image->elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool image_has_debug_information(const struct image *image) {
    return image_section(image, ".debug_info") || image_section(image, ".zdebug_info");
}

bool image_segment(const struct image *image, uint32_t type, GElf_Phdr *out) {
    for (int i = 0; gelf_getphdr(image->elf, i, out); i++)
        if (out->p_type == type)
            return true;
    return false;
}

char *image_format_build_id(const void *bytes, size_t size) {
    struct buffer text = {0};
    for (size_t i = 0; i < size; i++)
        buffer_format(&text, "%02x", ((const uint8_t *)bytes)[i]);
    return (char *)text.data;
}

char *image_build_id(const struct image *image) {
    const void *bytes = NULL;
    ssize_t size = image->elf ? dwelf_elf_gnu_build_id(image->elf, &bytes) : 0;
    return size > 0 ? image_format_build_id(bytes, (size_t)size) : NULL;
}
