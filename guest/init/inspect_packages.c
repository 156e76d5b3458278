#include "inspect_packages.h"

#include "guest/nix.h"
#include "monitor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define LANDING "/.rewind-packages"

/* The image knows its own size, and the monitor fails a read beyond it. */
#define DISK_SIZE (1ULL << 43)

enum { SHORT_PATH = 32 };

static int make_mount(const char *type, const char *source) {
    int context = fsopen(type, FSOPEN_CLOEXEC);
    bool made =
        context >= 0 && fsconfig(context, FSCONFIG_SET_STRING, "source", source, 0) == 0 &&
        (strcmp(type, "erofs") != 0 || fsconfig(context, FSCONFIG_SET_FLAG, "ro", NULL, 0) == 0) &&
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    int fd = made ? fsmount(context, FSMOUNT_CLOEXEC, 0) : -1;
    if (fd < 0)
        inspection_fail("cannot mount the packages");
    close(context);
    return fd;
}

/* The view's own /dev need not have the disks. */
static int mount_image(const struct guest_job *job) {
    struct abi_platform platform = job->header.platform;
    platform.epoch = 0; /* which leaves the clock alone */
    platform.image_count = ABI_MAX_IMAGES;
    platform.image_sizes[ABI_PACKAGES_IMAGE] = DISK_SIZE;
    MUST(ioctl(MONITOR_FD, ABI_IOCTL_PLATFORM, &platform));
    char device[SHORT_PATH];
    snprintf(device, sizeof device, ABI_DISK_NAME "%d", ABI_PACKAGES_IMAGE);
    int here = (int)MUST(open(".", O_PATH | O_CLOEXEC));
    MUST(fchdir(make_mount("devtmpfs", "devtmpfs")));
    int image = make_mount("erofs", device);
    MUST(fchdir(here));
    return image;
}

/* A store path that the view has already has the same contents. */
static void add_path(const char *store, const char *name) {
    char source[PATH_MAX];
    char target[PATH_MAX + 1] = "";
    struct stat status;
    snprintf(source, sizeof source, LANDING "%s/%s", store, name);
    const char *path = source + strlen(LANDING);
    if (lstat(path, &status) == 0)
        return;
    MUST(lstat(source, &status));
    bool added = false;
    if (S_ISLNK(status.st_mode))
        added = readlink(source, target, PATH_MAX) > 0 && symlink(target, path) == 0;
    else
        added = (S_ISDIR(status.st_mode) ? mkdir(path, 0755) : mknod(path, S_IFREG, 0)) == 0 &&
                mount(source, path, NULL, MS_BIND, NULL) == 0;
    if (!added)
        inspection_fail("cannot add %s", path);
}

static void add_paths(char *store) {
    for (char *slash = store; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(store, 0755);
    }
    mkdir(store, 0755);
    char source[PATH_MAX];
    snprintf(source, sizeof source, LANDING "%s", store);
    DIR *listing = opendir(source);
    if (!listing)
        inspection_fail("cannot list the packages");
    for (const struct dirent *entry; (entry = readdir(listing));)
        add_path(store, entry->d_name);
    closedir(listing);
}

void inspect_add_packages(struct inspection *inspection, struct view *view) {
    int image = mount_image(&inspection->init->job);
    if (mkdir(LANDING, 0755) < 0 ||
        move_mount(image, "", AT_FDCWD, LANDING, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        inspection_fail("cannot mount the packages");
    add_paths(*inspection->arguments++);
    MUST(umount2(LANDING, MNT_DETACH));
    MUST(rmdir(LANDING));

    const char *programs = *inspection->arguments++;
    const char *before = getenv("PATH");
    char *search = NULL;
    MUST(asprintf(&search, "%s%s%s", programs, before ? ":" : "", before ? before : ""));
    setenv("PATH", search, true);
    free(search);
    view->environment = environ;
}
