#include "base/file.h"
#include "cli/look.h"
#include "run/guest_tar.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTPUT_NAME "standard output"

static bool check_file(void *context UNUSED, const struct guest_file *file, struct error *err) {
    if (S_ISREG(file->facts.mode))
        return true;
    if (!S_ISDIR(file->facts.mode))
        return error_set(err, "%s is a device, pipe or socket, not a regular file", file->path);
    error_set(err, "%s is a directory", file->path);
    return error_hint(err, "`rewind files` lists it, and --archive tar gives all that is in it");
}

static bool print_data(void *context UNUSED, struct machine_bytes data, struct error *err) {
    return file_write_fd(STDOUT_FILENO, OUTPUT_NAME, data.data, data.size, err);
}

static bool cat_main(struct session *session, const struct arguments *arguments, int *status UNUSED,
                     struct error *err) {
    const char *archive = arguments_value(arguments, "archive");
    const char *paths[] = {arguments->operands.items[2], NULL};
    if (archive && strcmp(archive, "tar") != 0)
        return error_set(err, "--archive takes `tar`, not '%s'", archive);
    if (archive && isatty(STDOUT_FILENO))
        return error_set(err, "an archive is not for a terminal: send it to a file or a pipe");
    if (!*paths[0])
        return error_set(err, "the path is empty");
    AUTO_LOOK struct look look;
    if (!look_start(&look, session, arguments, err))
        return false;
    struct file_request request = {paths, ABI_FILES_CONTENTS, look.pid, &look.warnings};
    struct file_visitor visitor = {check_file, print_data, NULL};
    return (archive ? guest_tar_write(STDOUT_FILENO, OUTPUT_NAME, look.machine, &request, err)
                    : inspect_files(look.machine, &request, &visitor, err)) ||
           look_failed(&look, arguments, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"archive", "tar", "Write PATH and all below it as a tar, the same on any machine.", 0},
        {"pid", "PID", "Start from this process's root and directory.", 0},
        {0},
    },
};

const struct command cat_command = {
    .name = "cat",
    .summary = "Print a file of the guest at a step",
    .description = "Writes a file's bytes, as they were at a step, to standard output. Links are "
                   "followed inside the guest, and a relative PATH starts at the command's working "
                   "directory. " STEP_HELP,
    .examples = "rewind cat last end /tmp/test.log\n"
                "rewind cat last failure /proc/101/maps\n"
                "rewind cat last 1200 /src/build --archive tar | tar x",
    .operands = OPERANDS_RUN,
    .more_operands = "STEP PATH",
    .groups = {&options, &execution_options},
    .executes = true,
    .main = cat_main,
};
