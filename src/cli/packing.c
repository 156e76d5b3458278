#include "cli/packing.h"

#include "cli/print.h"
#include "run/guest_path.h"
#include "store/claim.h"
#include "store/remake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MIB = 1 << 20 };

struct mount_request {
    char *host;
    struct mount mount;
};

#define AUTO_REQUEST CLEANUP(request_free)

static void request_free(struct mount_request *request) {
    free(request->host);
    free(request->mount.path);
}

static bool report_packing(void *stop, uint64_t bytes) {
    print_progress("packing files: %" PRIu64 " MiB", bytes / MIB);
    return !stop_requested(stop);
}

struct root_progress packing_begin(struct session *session) {
    store_claim(session->store, CLAIM_PACKING, NULL);
    return (struct root_progress){report_packing, &session->stop};
}

void packing_end(struct session *session, const struct root_image *image) {
    store_claim(session->store, CLAIM_FILE, &image->digest);
    store_release(session->store, CLAIM_PACKING);
    print_progress_end();
}

static bool pack(struct root_image *out, struct session *session, const struct root_source *source,
                 struct error *err) {
    struct root_progress progress = packing_begin(session);
    struct root_source dated = {source->path, source->use, session->backdates_to};
    bool ok = root_prepare_source(out, store_home(session->store), &dated, progress, err);
    packing_end(session, out);
    return ok;
}

struct original {
    struct session *session;
    enum root_use use;
    char path[];
};

static bool pack_again(void *context, struct error *err) {
    const struct original *original = context;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    print_note("the stored copy of %s is damaged, so it is being made again", original->path);
    return pack(&image, original->session,
                &(struct root_source){original->path, .use = original->use}, err);
}

bool packing_make_image(struct root_image *out, struct session *session,
                        const struct root_source *source, struct error *err) {
    struct stat status;
    if (!pack(out, session, source, err))
        return false;
    if (stat(source->path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;
    struct original *original = memory_new(1, sizeof *original + strlen(source->path) + 1);
    original->session = session;
    original->use = source->use;
    stpcpy(original->path, source->path);
    remake_offer(session->store, &out->digest, (struct remaker){pack_again, free, original});
    return true;
}

static bool take_option(struct mount *mount, const char *option, struct error *err) {
    /* Docker's options about labels and caching, which mean nothing for a copy. */
    static const char *const idle[] = {"z", "Z", "cached", "delegated", "consistent"};
    for (size_t i = 0; i < ARRAY_LENGTH(idle); i++)
        if (strcmp(option, idle[i]) == 0)
            return true;
    if (strcmp(option, "ro") == 0 || strcmp(option, "rw") == 0)
        mount->read_only = strcmp(option, "ro") == 0;
    else if (strcmp(option, "file") == 0)
        mount->is_file = true;
    else
        return error_set(err, "'%s' is not one of the options ro, rw and file", option);
    return true;
}

static bool check_place(const char *path, struct error *err) {
    if (strcmp(path, "/") == 0) {
        error_set(err, "nothing can be mounted on /");
        return error_hint(err, "give it as --root");
    }
    if (strcmp(path, "/dev") == 0 || strcmp(path, "/proc") == 0 ||
        strncmp(path, "/proc/", strlen("/proc/")) == 0)
        return error_set(err, "%s belongs to the guest's kernel", path);
    return true;
}

/* GUEST starts after the last ":/", so HOST may have colons of its own. */
static bool parse_request(struct mount_request *out, const char *text, struct error *err) {
    const char *colon = NULL;
    for (const char *at = text; (at = strstr(at, ":/")); at++)
        colon = at;
    if (!colon || colon == text) {
        error_set(err, "it is not HOST:GUEST, where GUEST is an absolute path");
        error_hint(err, "for example, --mount .:/src");
        return false;
    }
    out->host = memory_format("%.*s", (int)(colon - text), text);
    AUTO_FREE char *guest = memory_copy_string(colon + 1);
    char *options = guest;
    AUTO_FREE char *relative = guest_path_confine(strsep(&options, ":"));
    out->mount.path = memory_format("/%s", relative);
    while (options)
        if (!take_option(&out->mount, strsep(&options, ","), err))
            return false;
    return check_place(out->mount.path, err);
}

bool packing_check_mounts(const struct arguments *arguments, struct error *err) {
    CLEANUP(mounts_free) struct mounts seen = {0};
    size_t index = 0;
    for (const char *text; (text = arguments_next(arguments, "mount", &index));) {
        AUTO_REQUEST struct mount_request request = {0};
        size_t count = seen.count;
        if (!parse_request(&request, text, err) || !mounts_set(&seen, &request.mount, err))
            return error_wrap(err, "--mount %s", text);
        if (seen.count == count)
            return error_set(err, "--mount names %s twice", request.mount.path);
    }
    return true;
}

/* Whoever mounts a.tar on /data/b.tar wants the archive itself. */
static bool keeps_extension(const struct mount_request *request) {
    const char *host = strrchr(basename(request->host), '.');
    const char *guest = strrchr(basename(request->mount.path), '.');
    return host && guest && strcmp(host, guest) == 0;
}

bool packing_apply_mounts(struct run_spec *spec, struct session *session,
                          const struct arguments *arguments, struct error *err) {
    size_t index = 0;
    for (const char *text; (text = arguments_next(arguments, "mount", &index));) {
        AUTO_REQUEST struct mount_request request = {0};
        AUTO_ROOT_IMAGE struct root_image image = {0};
        struct mount *mount = &request.mount;
        if (!parse_request(&request, text, err))
            return false;
        mount->is_file |= root_is_lone_file(request.host, keeps_extension(&request));
        struct root_source source = {request.host,
                                     .use = mount->is_file ? ROOT_FILE : ROOT_MOUNTED};
        if (!packing_make_image(&image, session, &source, err))
            return false;
        mount->image = image.digest;
        if (!mounts_set(&spec->mounts, mount, err))
            return false;
    }
    return true;
}
