#include "explain.h"

#include "monitor.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 256, MAX_INTERPRETERS = 5 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct head {
    union {
        char text[HEAD_SIZE + 1];
        Elf64_Ehdr elf;
    };
    size_t size;
};

static size_t read_at(const char *path, void *data, size_t size, uint64_t offset) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t got = pread(fd, data, size, (off_t)offset);
    close(fd);
    return got < 0 ? 0 : got;
}

static struct head read_head(const char *path) {
    struct head head = {0};
    head.size = read_at(path, head.text, HEAD_SIZE, 0);
    return head;
}

static bool starts_with(const struct head *head, const char *prefix) {
    return strncmp(head->text, prefix, strlen(prefix)) == 0;
}

bool is_plain_script(const char *path) {
    struct head head = read_head(path);
    return strlen(head.text) == head.size && !starts_with(&head, ELFMAG) &&
           !starts_with(&head, "#!") && !starts_with(&head, BYTE_ORDER_MARK "#!");
}

static bool find_interpreter(const char *path, char interpreter[PATH_MAX]) {
    struct head head = read_head(path);
    if (starts_with(&head, "#!")) {
        const char *name = head.text + 2 + strspn(head.text + 2, " \t");
        snprintf(interpreter, PATH_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
        return *interpreter;
    }
    if (!starts_with(&head, ELFMAG) || head.elf.e_ident[EI_CLASS] != ELFCLASS64 ||
        head.elf.e_machine != EM_X86_64)
        return false;
    for (size_t i = 0; i < head.elf.e_phnum; i++) {
        Elf64_Phdr segment = {0};
        read_at(path, &segment, sizeof segment, head.elf.e_phoff + i * sizeof segment);
        if (segment.p_type == PT_INTERP) {
            interpreter[read_at(path, interpreter, PATH_MAX - 1, segment.p_offset)] = '\0';
            return *interpreter;
        }
    }
    return false;
}

/* What is wrong with this very file, or NULL. */
static const char *find_fault(const char *path) {
    struct stat status;
    if (stat(path, &status) < 0) {
        if (errno != ENOENT)
            return strerror(errno);
        return strchr(path, '\r') ? "not in the root, as the #! line ends in a carriage return"
                                  : "no such file in the root";
    }
    if (S_ISDIR(status.st_mode))
        return "is a directory";
    if (!S_ISREG(status.st_mode) || access(path, X_OK) < 0)
        return "not executable (permission denied)";

    struct head head = read_head(path);
    if (starts_with(&head, BYTE_ORDER_MARK "#!"))
        return "has a byte-order mark before its #! line";
    if (starts_with(&head, ELFMAG) && head.elf.e_ident[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program, and Rewind runs only 64-bit x86-64 ones";
    if (starts_with(&head, ELFMAG) && head.elf.e_machine != EM_X86_64)
        return "is a program for another kind of processor than x86-64";
    return NULL;
}

static PRINTF_LIKE(2) void append(struct start_failure *failure, const char *format, ...) {
    size_t used = strlen(failure->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message + used, sizeof failure->message - used, format, arguments);
    va_end(arguments);
}

int explain_exec(const char *path, int error, struct start_failure *failure) {
    append(failure, "%s: ", path);
    size_t named = strlen(failure->message);
    const char *fault = find_fault(path);
    char interpreters[MAX_INTERPRETERS][PATH_MAX];
    for (int i = 0; !fault && i < MAX_INTERPRETERS && find_interpreter(path, interpreters[i]);
         i++) {
        path = interpreters[i];
        append(failure, "its interpreter %s: ", path);
        fault = find_fault(path);
    }
    if (!fault) {
        failure->message[named] = '\0';
        fault = strerror(error);
    }
    append(failure, "%s", fault);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
