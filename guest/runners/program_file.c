#include "program_file.h"

#include "guest/init/macros.h"
#include "words.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct program_file program_file_open(const struct launch *launch) {
    struct stat status;
    int fd = launch->is_script ? -1 : open(launch->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct program_file){0};
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    const char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return data == MAP_FAILED ? (struct program_file){0} : (struct program_file){data, size};
}

/* Not all of /usr: containers often have their project in /usr/src. */
static bool is_installed(const char *path) {
    static const char *const starts[] = {
        "/bin/",      "/sbin/",    "/lib/",           "/lib64/",         "/usr/bin/",
        "/usr/sbin/", "/usr/lib/", "/usr/local/bin/", "/usr/local/lib/", "/nix/store/"};
    static const char *const parts[] = {"/libexec/", "/lib/gcc/", "/pkg/tool/",
                                        "rustup/toolchains/", "cargo/bin/"};
    for (size_t i = 0; i < LENGTH(starts); i++)
        if (text_after(path, starts[i]))
            return true;
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (strstr(path, parts[i]))
            return true;
    return false;
}

struct program_file program_file_open_if_own(const struct launch *launch) {
    static const char tools[] = "as bazel build-script-build c++ cargo cc clang clang++ cmake g++ "
                                "gcc go java ld ld.lld ninja node rustc rustdoc";
    char path[PATH_MAX];
    if (is_installed(launch->path) || text_is_among(launch->program, tools) ||
        !realpath(launch->path, path) || is_installed(path))
        return (struct program_file){0};
    return program_file_open(launch);
}

static bool holds(const struct program_file *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset;
}

static Elf64_Shdr section_header(const struct program_file *file, const Elf64_Ehdr *header,
                                 size_t index) {
    Elf64_Shdr section;
    memcpy(&section, file->data + header->e_shoff + index * sizeof section, sizeof section);
    return section;
}

struct section program_file_section(const struct program_file *file, const char *name) {
    Elf64_Ehdr header;
    if (file->size < sizeof header)
        return (struct section){0};
    memcpy(&header, file->data, sizeof header);
    if (header.e_shstrndx >= header.e_shnum ||
        !holds(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
        return (struct section){0};
    uint64_t names = section_header(file, &header, header.e_shstrndx).sh_offset;
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = section_header(file, &header, i);
        if (!holds(file, names + section.sh_name, strlen(name) + 1) ||
            memcmp(file->data + (names + section.sh_name), name, strlen(name) + 1) != 0)
            continue;
        bool has_data =
            section.sh_type != SHT_NOBITS && holds(file, section.sh_offset, section.sh_size);
        return (struct section){has_data ? file->data + section.sh_offset : NULL, section.sh_addr,
                                section.sh_size};
    }
    return (struct section){0};
}

uint64_t program_file_find_function(const struct program_file *file, const char *part) {
    struct section symbols = program_file_section(file, ".symtab");
    struct section names = program_file_section(file, ".strtab");
    if (!symbols.data || !names.data || !names.size || names.data[names.size - 1])
        return 0;
    for (Elf64_Sym symbol; symbols.size >= sizeof symbol; symbols.size -= sizeof symbol) {
        memcpy(&symbol, symbols.data + symbols.size - sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_name < names.size &&
            strstr(names.data + symbol.st_name, part))
            return symbol.st_value;
    }
    return 0;
}

bool program_file_has(const struct program_file *file, const char *section, const char *text) {
    struct section found = program_file_section(file, section);
    return found.data && memmem(found.data, found.size, text, strlen(text));
}
