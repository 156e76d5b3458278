#include "cli/host_defaults.h"

#include "input/host/disk.h"
#include "input/host/view.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These say where tools are and how to use them. The rest of an environment differs from one
 * terminal to the next, which would change the id, and holds secrets, which would be stored. */
static const char passed_variables[] =
    "PATH HOME USER LOGNAME LANG LANGUAGE LC_* LOCPATH LOCALE_ARCHIVE TZ TZDIR "
    "XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME "
    "CC CXX CPP FC AR AS LD NM RANLIB STRIP CFLAGS CXXFLAGS CPPFLAGS FFLAGS LDFLAGS LDLIBS "
    "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH "
    "PKG_CONFIG_LIBDIR CMAKE_PREFIX_PATH ACLOCAL_PATH ASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS "
    "TSAN_OPTIONS UBSAN_OPTIONS "
    "NIX_CC NIX_BINTOOLS NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_*_WRAPPER_TARGET_* NIX_LD "
    "NIX_LD_LIBRARY_PATH "
    "PYTHONPATH PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION "
    "CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS "
    "GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN CGO_* "
    "JAVA_HOME CLASSPATH MAVEN_HOME GRADLE_USER_HOME DOTNET_ROOT "
    "NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME ASDF_DIR ASDF_DATA_DIR "
    "GEM_HOME GEM_PATH RUBYLIB RBENV_ROOT RBENV_VERSION PERL5LIB LUA_PATH LUA_CPATH";

static bool is_passed(const char *assignment) {
    AUTO_FREE char *name = memory_format("%.*s", (int)strcspn(assignment, "="), assignment);
    AUTO_FREE char *patterns = memory_copy_string(passed_variables);
    for (char *rest = patterns; rest;)
        if (fnmatch(strsep(&rest, " "), name, 0) == 0)
            return strchr(assignment, '=');
    return false;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void pass_variables(struct run_spec *spec) {
    for (char **assignment = environ; *assignment; assignment++)
        if (is_passed(*assignment))
            spec_set_variable(spec, *assignment);
    /* Shells differ in their order. */
    qsort((void *)spec->environment.items, spec->environment.count, sizeof(char *),
          compare_strings);
}

/* As numbers, since the accounts may be on a server that the guest cannot ask. */
static char *describe_user(void) {
    int count = getgroups(0, NULL);
    AUTO_FREE gid_t *groups = memory_new(count + 1, sizeof *groups);
    struct buffer text = {0};
    count = getgroups(count, groups);
    buffer_format(&text, "%u:%u:", geteuid(), getegid());
    for (int i = 0; i < count; i++)
        if (groups[i] != getegid())
            buffer_format(&text, "%s%u", text.data[text.size - 1] == ':' ? "" : ",", groups[i]);
    return (char *)text.data;
}

bool host_defaults_apply(struct run_spec *spec, struct error *err) {
    char *directory = getcwd(NULL, 0);
    if (!directory) {
        error_errno(err, "cannot tell which directory this is");
        return error_hint(err, "change to one that exists, or give --root");
    }
    free(spec->directory);
    free(spec->user);
    spec->directory = directory;
    spec->user = describe_user();
    spec->host = host_view_create(NULL);
    pass_variables(spec);
    return true;
}

static bool is_on_a_mount(const struct run_spec *spec) {
    for (size_t i = 0; i < spec->mounts.count; i++) {
        size_t length = strlen(spec->mounts.items[i].path);
        if (strncmp(spec->directory, spec->mounts.items[i].path, length) == 0 &&
            strchr("/", spec->directory[length]))
            return true;
    }
    return false;
}

bool host_defaults_check(const struct run_spec *spec, const struct store *store,
                         struct error *err) {
    CLEANUP(host_disk_close) struct host_disk disk = {0};
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here || strcmp(here, spec->directory) != 0 || is_on_a_mount(spec))
        return true;
    if (!host_disk_open(&disk, store_home(store), err))
        return false;
    const char *why = host_disk_why_hidden(&disk, here);
    if (!why)
        return true;
    error_set(err, "the guest cannot see the current directory, %s: %s", here, why);
    return error_hint(err, "work somewhere else, or add --mount .:/src --cwd /src");
}
