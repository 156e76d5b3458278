#include "cli/guest_files.h"

#include "store/blob.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define SYMBOLS_VARIABLE "REWIND_KERNEL_SYMBOLS"

bool guest_files_find(const char *name, char **path, struct error *err) {
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_errno(err, "cannot find this program through /proc/self/exe");
    *path = memory_format("%s/guest/%s", dirname(program), name);
    if (access(*path, R_OK) == 0)
        return true;
    error_errno(err, "cannot read the guest's %s at %s", name, *path);
    return error_hint(err,
                      "install Rewind again, or in its source run `make`; the `guest` directory "
                      "must stay beside the program");
}

bool guest_files_map(const char *name, struct mapped_file *out, struct error *err) {
    AUTO_FREE char *path = NULL;
    return guest_files_find(name, &path, err) && file_map(out, path, err);
}

void guest_files_map_toolbox(struct mapped_file *out) {
    struct error ignored;
    guest_files_map("busybox", out, &ignored);
}

static bool store_guest_file(const struct store *store, const char *name, struct digest *id,
                             struct error *err) {
    AUTO_FREE char *path = NULL;
    return guest_files_find(name, &path, err) && blob_put_file(store, path, id, err);
}

bool guest_files_store(struct run_spec *spec, const struct store *store, struct error *err) {
    return store_guest_file(store, "kernel", &spec->kernel, err) &&
           store_guest_file(store, "init", &spec->init, err);
}

static const char *chosen_symbols(void) {
    const char *path = getenv(SYMBOLS_VARIABLE);
    return path && *path ? path : NULL;
}

char *guest_files_find_symbols(void) {
    if (chosen_symbols())
        return memory_copy_string(chosen_symbols());
    char *path = NULL;
    struct error ignored;
    if (guest_files_find("kernel.debug", &path, &ignored))
        return path;
    free(path);
    return NULL;
}

static bool has_our_kernel(const struct run_record *record) {
    CLEANUP(file_unmap) struct mapped_file kernel = {0};
    struct error ignored;
    if (!guest_files_map("kernel", &kernel, &ignored))
        return false;
    struct digest ours = digest_of(kernel.data, kernel.size);
    return digest_equal(&ours, &record->spec.kernel);
}

bool guest_files_explain_symbols(const struct run_record *record, struct error *err) {
    if (chosen_symbols()) {
        error_set(err,
                  SYMBOLS_VARIABLE " is %s, which does not have the symbols of this run's kernel",
                  chosen_symbols());
        return error_hint(err, "unset it, or name the kernel.debug of the release that recorded "
                               "the run");
    }
    if (has_our_kernel(record)) {
        error_set(err, "the symbols of the guest's kernel are not installed");
        return error_hint(err, "install the package rewind-kernel-symbols " REWIND_VERSION
                               ", or use `install.sh --symbols` or `make install-symbols`");
    }
    error_set(err, "there are no symbols for this run's kernel, which is another release's");
    return error_hint(err, "name that release's kernel.debug in " SYMBOLS_VARIABLE
                           ", or a server that has "
                           "it in DEBUGINFOD_URLS, or record the run again");
}
