#include "store/names.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define LAST "last"

char *names_shorten(const struct digest *id, char text[DIGEST_HEX_SIZE]) {
    digest_to_hex(id, text)[RUN_SHORT_ID_LENGTH] = '\0';
    return text;
}

static char *last_path(const struct store *store) {
    return memory_format("%s/" LAST, store_home(store));
}

bool names_set_last(const struct store *store, const struct digest *id, struct error *err) {
    char line[DIGEST_HEX_SIZE];
    digest_to_hex(id, line)[DIGEST_HEX_SIZE - 1] = '\n';
    AUTO_FREE char *path = last_path(store);
    AUTO_PENDING struct pending_file file = {0};
    return store_begin(store, &file, err) && file_write_fd(file.fd, path, line, sizeof line, err) &&
           pending_file_commit(&file, path, false, err);
}

bool names_forget_last(const struct store *store, struct error *err) {
    AUTO_FREE char *path = last_path(store);
    return file_remove(path, false, &(struct file_total){0}, err);
}

static bool resolve_last(const struct store *store, struct digest *id, struct error *err) {
    AUTO_FREE char *path = last_path(store);
    AUTO_BUFFER struct buffer line = {0};
    if (!file_read(path, DIGEST_HEX_SIZE, &line, err)) {
        if (err->code != ENOENT)
            return false;
        error_set(err, "there is no last run in %s", store_home(store));
        err->code = ENOENT;
        return error_hint(err, "record one with `rewind run`");
    }
    if (line.size == DIGEST_HEX_SIZE && line.data[line.size - 1] == '\n') {
        buffer_truncate(&line, DIGEST_HEX_SIZE - 1);
        if (digest_from_hex(id, (const char *)line.data))
            return true;
    }
    error_set(err, "%s is damaged: it does not hold a run's id", path);
    return error_hint(err, "`rewind ls` lists the runs");
}

static bool resolve_prefix(const struct store *store, const char *prefix, struct digest *id,
                           struct error *err) {
    AUTO_FREE struct digest *ids = NULL;
    size_t count = 0;
    if (!store_list(store, STORE_RUNS, &ids, &count, err))
        return false;
    size_t matches = 0;
    for (size_t i = 0; i < count && *prefix; i++) {
        char hex[DIGEST_HEX_SIZE];
        if (strncasecmp(digest_to_hex(&ids[i], hex), prefix, strlen(prefix)) == 0) {
            *id = ids[i];
            matches++;
        }
    }
    if (matches == 1)
        return true;
    if (matches == 0)
        error_set(err, "there is no run '%s' in %s", prefix, store_home(store));
    else
        error_set(err, "'%s' is ambiguous: %zu runs begin with it", prefix, matches);
    err->code = matches == 0 ? ENOENT : 0;
    return error_hint(err, "`rewind ls` lists the runs");
}

bool names_resolve(const struct store *store, const char *name, struct digest *id,
                   struct error *err) {
    if (strcmp(name, LAST) == 0)
        return resolve_last(store, id, err);
    return resolve_prefix(store, name, id, err);
}

static struct timespec time_of_last(const char *home) {
    AUTO_FREE char *path = memory_format("%s/" LAST, home);
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mtim : (struct timespec){0};
}

bool names_is_elsewhere(const struct store *store, const char *name, const char *other_home) {
    struct timespec ours = time_of_last(store_home(store));
    struct timespec theirs = time_of_last(other_home);
    struct error err;
    if (strcmp(name, LAST) == 0)
        return theirs.tv_sec != ours.tv_sec ? theirs.tv_sec > ours.tv_sec
                                            : theirs.tv_nsec > ours.tv_nsec;
    return theirs.tv_sec != 0 && !resolve_prefix(store, name, &(struct digest){0}, &err) &&
           err.code == ENOENT;
}
