#include "cli/kernel_symbols.h"

#include "base/file.h"
#include "cli/session.h"

#include <stdlib.h>

#define VARIABLE "REWIND_KERNEL_SYMBOLS"

static const char *chosen_file(void) {
    const char *path = getenv(VARIABLE);
    return path && *path ? path : NULL;
}

char *kernel_symbols_find(void) {
    if (chosen_file())
        return memory_copy_string(chosen_file());
    char *path = NULL;
    struct error ignored;
    if (session_find_guest_file("kernel.debug", &path, &ignored))
        return path;
    free(path);
    return NULL;
}

static bool has_our_kernel(const struct run_record *record) {
    AUTO_FREE char *path = NULL;
    CLEANUP(file_unmap) struct mapped_file kernel = {0};
    struct error ignored;
    if (!session_find_guest_file("kernel", &path, &ignored) || !file_map(&kernel, path, &ignored))
        return false;
    struct digest ours = digest_of(kernel.data, kernel.size);
    return digest_equal(&ours, &record->spec.kernel);
}

bool kernel_symbols_explain(const struct run_record *record, struct error *err) {
    if (chosen_file()) {
        error_set(err, VARIABLE " is %s, which does not have the symbols of this run's kernel",
                  chosen_file());
        return error_hint(err, "unset it, or name the kernel.debug of the release that recorded "
                               "the run");
    }
    if (has_our_kernel(record)) {
        error_set(err, "the symbols of the guest's kernel are not installed");
        return error_hint(err, "install the package rewind-kernel-symbols " REWIND_VERSION
                               ", or use `install.sh --symbols` or `make install-symbols`");
    }
    error_set(err, "there are no symbols for this run's kernel, which is another release's");
    return error_hint(err, "name that release's kernel.debug in " VARIABLE ", or a server that has "
                           "it in DEBUGINFOD_URLS, or record the run again");
}
