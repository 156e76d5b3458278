#include "input/root.h"

#include "guest/mounts.h"
#include "input/archive/tar.h"
#include "input/cache/cache.h"
#include "input/dates.h"
#include "input/directory.h"
#include "input/erofs/erofs.h"
#include "input/erofs/format.h"
#include "input/oci/catalog.h"
#include "input/oci/container.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* How often a source that changes under us is read before giving up. */
enum { MAX_ATTEMPTS = 3 };

struct job {
    const char *home;
    char *source;
    const char *name; /* of the container image that is wanted, or NULL */
    char *key;        /* of its stamp; NULL if the source has no lasting name */
    enum root_use use;
    uint64_t epoch; /* as in root_source */
    bool backdates; /* the source has something newer than that, or may have */
    struct progress progress;
    struct patch patch;
    char *settings;
    bool is_pipe; /* it can be read only once, and says nothing of what it will give */
};

static void job_free(struct job *job) {
    patch_free(&job->patch);
    free(job->source);
    free(job->key);
    free(job->settings);
}

static bool check_no_name(const struct job *job, struct error *err) {
    return !job->name || error_set(err, "%s is not a container image, so '%s' chooses nothing",
                                   job->source, job->name);
}

static bool write_tree(struct job *job, struct tree *tree, int image, struct error *err) {
    for (size_t i = 0; job->backdates && i < tree->node_count; i++)
        tree->nodes[i]->status.mtime = dates_backdate(tree->nodes[i]->status.mtime, job->epoch);
    return erofs_write(tree, image, &job->patch, &job->progress, err);
}

static bool write_files(struct job *job, const struct bundle *files, int image, struct error *err) {
    if (!catalog_is_present(files))
        return check_no_name(job, err) && write_tree(job, files->tree, image, err);
    AUTO_TREE struct tree tree = tree_new();
    AUTO_FREE char *directory = cache_directory(job->home);
    struct container_request request = {job->name, directory, &job->progress};
    patch_free(&job->patch);
    if (!container_add(&tree, &job->settings, files, &request, err))
        return false;
    tree_free(files->tree); /* and with it the copy of an archive's layers */
    return write_tree(job, &tree, image, err);
}

static bool copy_image(struct stream *stream, int source, int image, struct error *err) {
    bool is_cloned = !stream_is_compressed(stream) && ioctl(image, FICLONE, source) == 0;
    for (struct stream_bytes bytes = stream_head(stream); !is_cloned && bytes.size;)
        if (!stream_read(stream, &bytes, err) ||
            !file_write_fd(image, "the image", bytes.data, bytes.size, err))
            return false;
    if (!erofs_check(image, err))
        return false;
    /* The guest's disk is made of whole pages. */
    off_t size = lseek(image, 0, SEEK_END);
    if (size < 0 || ftruncate(image, (off_t)erofs_round_up((uint64_t)size, EROFS_BLOCK_SIZE)) != 0)
        return error_errno(err, "cannot write the image");
    return true;
}

static bool convert_stream(struct job *job, int source, int image, struct error *err) {
    AUTO_STREAM struct stream *stream = NULL;
    if (!stream_open(&stream, source, &job->progress, err))
        return false;
    if (erofs_has_magic(stream_head(stream)) && !tar_has_magic(stream_head(stream)))
        return check_no_name(job, err) && copy_image(stream, source, image, err);
    AUTO_TREE struct tree tree = tree_new();
    AUTO_FREE char *directory = cache_directory(job->home);
    return tar_add(&tree, stream, directory, err) &&
           write_files(job, &(struct bundle){&tree, NULL}, image, err);
}

static bool convert_file(struct job *job, const struct stat *status, int image, struct error *err) {
    if (!S_ISREG(status->st_mode))
        return error_set(err, "it is not a regular file");
    AUTO_FREE char *path = realpath(job->source, NULL);
    if (!path)
        return error_errno(err, "cannot open it");
    struct scan_entry entry = {.path = path, .name = "/" ABI_MOUNTED_FILE, .status = *status};
    AUTO_TREE struct tree tree = tree_new();
    return directory_add(&tree, &(struct scan){&entry, 1, 1}, err) &&
           write_tree(job, &tree, image, err);
}

static bool convert(struct job *job, const struct scan *scan, int image, struct error *err) {
    const struct stat *status = &scan->entries[0].status;
    if (job->use == ROOT_FILE)
        return convert_file(job, status, image, err);
    if (S_ISDIR(status->st_mode)) {
        AUTO_TREE struct tree tree = tree_new();
        return directory_add(&tree, scan, err) &&
               write_files(job, &(struct bundle){&tree, job->source}, image, err);
    }
    if (!S_ISREG(status->st_mode) && !job->is_pipe)
        return error_set(err, "it is not a directory, a file or a pipe");
    AUTO_CLOSE int source = open(job->source, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return error_errno(err, "cannot open it");
    struct file_version version = file_version_of(status);
    if (!job->is_pipe)
        file_version_arm(&version, source);
    return convert_stream(job, source, image, err) &&
           (job->is_pipe || file_version_check(&version, source, "it", err));
}

/* A layout's lists may be links to files outside it. All else in it is named by its contents. */
static struct digest fingerprint_of(const struct job *job, const struct scan *scan) {
    static const char *const lists[] = {CATALOG_DOCKER_FILE, CATALOG_OCI_FILE};
    struct digest scanned = scan_fingerprint(scan);
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, &scanned, sizeof scanned);
    if (job->backdates)
        hasher_add(&hasher, &job->epoch, sizeof job->epoch);
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        AUTO_FREE char *path = memory_format("%s/%s", job->source, lists[i]);
        struct stat status;
        struct file_version version =
            stat(path, &status) == 0 ? file_version_of(&status) : (struct file_version){0};
        hasher_add(&hasher, &version, sizeof version);
    }
    return hasher_finish(&hasher);
}

/* An archive stands for its files, so that one in the cache need not be opened. */
static bool has_late_entry(const struct scan *scan, uint64_t epoch) {
    for (size_t i = 0; i < scan->count; i++)
        if (dates_is_late(scan->entries[i].status.st_mtim, epoch))
            return true;
    return false;
}

static bool attempt(struct job *job, struct root_image *out, struct error *err) {
    AUTO_SCAN struct scan scan = {0};
    if (!scan_source(&scan, job->source, job->home, err))
        return false;
    job->is_pipe = S_ISFIFO(scan.entries[0].status.st_mode);
    job->backdates = job->epoch && (job->is_pipe || has_late_entry(&scan, job->epoch));
    scan_sum_files_in_memory(&scan);
    struct digest fingerprint = fingerprint_of(job, &scan);
    if (!job->is_pipe && cache_recall(out, job->home, job->key, &fingerprint))
        return true;

    bool is_settled = !job->is_pipe && scan_settle(&scan);
    AUTO_PENDING struct pending_file file = {0};
    free(job->settings);
    job->settings = NULL;
    patch_free(&job->patch);
    if (S_ISDIR(scan.entries[0].status.st_mode))
        cache_recall_base(&job->patch, job->home, job->key);
    if (!cache_begin(&file, job->home, err) || !convert(job, &scan, file.fd, err) ||
        !cache_commit(out, job->home, &file, &job->patch, &job->progress, err))
        return false;
    out->settings = job->settings;
    job->settings = NULL;
    if (is_settled)
        cache_remember(out, job->home, job->key, &fingerprint, &job->patch);
    return true;
}

/* A path that exists is never split, and the name may have colons of its own. */
static void locate_source(struct job *job, const char *text) {
    job->source = memory_copy_string(text);
    bool may_split = job->use != ROOT_FILE && access(text, F_OK) != 0;
    for (char *colon = job->source; may_split && (colon = strchr(colon, ':')); *colon++ = ':') {
        *colon = '\0';
        if (colon[1] && access(job->source, F_OK) == 0) {
            job->name = colon + 1;
            break;
        }
    }
    AUTO_FREE char *absolute = realpath(job->source, NULL);
    if (absolute) /* in which no slash is doubled */
        job->key =
            memory_format("%s//%d%s", absolute, job->use == ROOT_FILE, job->name ? job->name : "");
}

bool root_prepare_source(struct root_image *out, const char *home, const struct root_source *source,
                         struct root_progress progress, struct error *err) {
    CLEANUP(job_free)
    struct job job = {
        .home = home, .use = source->use, .epoch = source->epoch, .progress.listener = progress};
    locate_source(&job, source->path);
    for (int attempts = 1; !attempt(&job, out, err); attempts++) {
        /* ENOENT is also what a file gives that was removed after it was listed. */
        if (attempts < MAX_ATTEMPTS && (err->code == EAGAIN || err->code == ENOENT) && !job.is_pipe)
            continue;
        if (err->code == ENOSPC || err->code == EDQUOT)
            error_hint(err, "free some space for %s, or set REWIND_HOME to another disk", home);
        return source->use == ROOT_MAIN ? error_wrap(err, "cannot use %s as the root", source->path)
                                        : error_wrap(err, "cannot mount %s", source->path);
    }
    return true;
}

bool root_prepare(struct root_image *out, const char *home, const char *source,
                  struct root_progress progress, struct error *err) {
    return root_prepare_source(out, home, &(struct root_source){source, .use = ROOT_MAIN}, progress,
                               err);
}

bool root_is_lone_file(const char *path, bool even_archive) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_CLOSE int fd = even_archive ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    AUTO_STREAM struct stream *stream = NULL;
    struct progress progress = {0};
    struct error ignored;
    return fd < 0 || !stream_open(&stream, fd, &progress, &ignored) ||
           !(tar_has_magic(stream_head(stream)) || erofs_has_magic(stream_head(stream)));
}
