#include "input/host/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_COPIED_SIZE = 256 << 10,
    COMPARED_SIZE = 128 << 10,
    MAX_BYTES = 64 << 20,
    MAX_DESCRIPTORS = 128,
    SETTLING_SECONDS = 3, /* the coarsest file times in use are FAT's two seconds */
};

struct host_pin *host_pin_create(const struct host_stat *found) {
    struct host_pin *pin = memory_new(1, sizeof *pin);
    pin->is_there = !found->error && !found->is_placeholder;
    pin->version = found->version;
    pin->has_own_date = found->has_own_date;
    pin->has_settled = time(NULL) - pin->version.ctime.tv_sec >= SETTLING_SECONDS;
    pin->fd = -1;
    return pin;
}

void host_pin_free(struct host_pin *pin) {
    if (!pin)
        return;
    file_close_at(&pin->fd);
    free(pin->bytes);
    free(pin);
}

/* Since it was sighted, it may have become a link, or a pipe that would never open. */
static int open_file(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

/* Losing or gaining a name changes its ctime, but not its bytes. */
static bool is_same(const struct host_pin *pin, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    struct file_version now = file_version_of(&status);
    now.ctime = pin->version.ctime;
    return memcmp(&now, &pin->version, sizeof now) == 0;
}

/* Returns 0, the errno of a failed read, or EAGAIN if the file is not the one that was sighted. */
static int read_range(const struct host_pin *pin, int fd, struct host_range range, uint8_t *out) {
    if (!is_same(pin, fd))
        return EAGAIN;
    for (uint64_t done = 0; done < range.size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, out + done, range.size - done, (off_t)(range.offset + done)));
        if (got <= 0)
            return got < 0 ? errno : EAGAIN;
        done += (uint64_t)got;
    }
    return is_same(pin, fd) ? 0 : EAGAIN;
}

bool host_pin_hold(struct host_pins *pins, struct host_pin *pin, const char *path) {
    struct host_range whole = {0, pin->version.size};
    struct digest digest;
    bool copies = whole.size <= MAX_COPIED_SIZE && pins->bytes + whole.size <= MAX_BYTES;
    if ((!copies && pins->descriptors == MAX_DESCRIPTORS) ||
        contents_recall(&pins->writer, &pin->version, whole, &digest))
        return true;
    int fd = open_file(path);
    if (fd < 0)
        return errno != ENOENT;
    if (!copies) {
        pin->fd = fd;
        pins->descriptors++;
        return true;
    }
    uint8_t *bytes = memory_new(whole.size + 1, 1);
    int error = read_range(pin, fd, whole, bytes);
    close(fd);
    if (error) {
        free(bytes);
        return error != EAGAIN;
    }
    pin->bytes = bytes;
    pins->bytes += whole.size;
    return true;
}

static void let_go(struct host_pins *pins, struct host_pin *pin) {
    pins->bytes -= pin->bytes ? pin->version.size : 0;
    pins->descriptors -= pin->fd >= 0;
    file_close_at(&pin->fd);
    free(pin->bytes);
    pin->fd = -1;
    pin->bytes = NULL;
}

static int fetch(const struct host_pin *pin, const char *path, struct host_range range,
                 uint8_t *out) {
    if (pin->fd >= 0)
        return read_range(pin, pin->fd, range, out);
    AUTO_CLOSE int fd = open_file(path);
    if (fd >= 0)
        return read_range(pin, fd, range, out);
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? EAGAIN : errno;
}

/* Stores through a shared mapping change a file and none of its times, so only its bytes can tell.
 * If the file has moved on to another version, the copy is all that there is of this one. */
static bool differs_from_copy(const struct host_pins *pins, const struct host_pin *pin,
                              const char *path, struct host_range range,
                              const struct digest *digest) {
    AUTO_FREE char *copy_path = contents_path(pins->writer.store, digest);
    AUTO_CLOSE int copy = open(copy_path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int fd = open_file(path);
    size_t room = range.size < COMPARED_SIZE ? range.size : COMPARED_SIZE;
    AUTO_FREE uint8_t *bytes = memory_new(2 * room + 1, 1);
    for (uint64_t done = 0; done < range.size; done += room) {
        size_t size = range.size - done < room ? range.size - done : room;
        if (read_range(pin, fd, (struct host_range){range.offset + done, size}, bytes) != 0)
            return false;
        if (pread(copy, bytes + room, size, (off_t)done) != (ssize_t)size ||
            memcmp(bytes, bytes + room, size) != 0)
            return true;
    }
    return false;
}

static bool changed(const char *path, struct error *err) {
    error_set(err, "%s changed on the host between the run's first look at it and its reading",
              path);
    err->code = EAGAIN;
    return error_hint(err, "stop whatever writes to it, and run the command again");
}

bool host_pin_store(struct host_pins *pins, struct host_pin *pin, const char *path,
                    struct host_range range, struct digest *digest, int *refusal,
                    struct error *err) {
    *refusal = 0;
    if (!pin->is_there)
        return changed(path, err);
    if (!pin->bytes && contents_recall(&pins->writer, &pin->version, range, digest) &&
        !differs_from_copy(pins, pin, path, range, digest))
        return true;
    AUTO_FREE uint8_t *fetched = pin->bytes ? NULL : memory_new(range.size + 1, 1);
    errno = fetched ? fetch(pin, path, range, fetched) : 0;
    if (errno)
        return errno == EAGAIN ? changed(path, err) : host_disk_refused(path, refusal, err);
    if (!contents_put(&pins->writer, fetched ? fetched : pin->bytes, range.size, digest, err))
        return false;
    if (pin->has_settled)
        contents_remember(&pins->writer, &pin->version, range, digest);
    if (range.size == (uint64_t)pin->version.size)
        let_go(pins, pin);
    return true;
}
