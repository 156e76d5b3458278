#include "cli/nix_packing.h"

#include "cli/packing.h"
#include "cli/print.h"
#include "input/cache/image_reader.h"
#include "store/remake.h"

#include <errno.h>
#include <stdlib.h>

/* What packing reads, kept for as long as the image may be in use. */
struct original {
    struct session *session;
    struct nix_host host;
    struct sandbox sandbox;
};

static char *copy_text(const char *text) {
    return text ? memory_copy_string(text) : NULL;
}

static struct string_list copy_list(const struct string_list *list) {
    struct string_list copy = {0};
    for (size_t i = 0; i < list->count; i++)
        string_list_add(&copy, list->items[i]);
    return copy;
}

static struct sandbox copy_sandbox(const struct sandbox *sandbox) {
    return (struct sandbox){copy_text(sandbox->store),         copy_list(&sandbox->paths),
                            copy_text(sandbox->shell),         copy_list(&sandbox->file_names),
                            copy_list(&sandbox->file_texts),   copy_list(&sandbox->output_names),
                            copy_list(&sandbox->output_paths), sandbox->release};
}

static void original_free(void *context) {
    struct original *original = context;
    nix_host_free(&original->host);
    sandbox_free(&original->sandbox);
    free(original);
}

static bool pack(struct root_image *out, struct session *session, const struct nix_host *host,
                 const struct sandbox *sandbox, struct error *err) {
    const char *home = store_home(session->store);
    struct root_progress progress = packing_begin(session);
    bool ok = sandbox_pack(out, home, host, sandbox, progress, err) ||
              (err->code == EAGAIN && sandbox_pack(out, home, host, sandbox, progress, err));
    packing_end(session, out);
    return ok || error_wrap(err, "cannot pack the store paths");
}

static bool pack_again(void *context, struct error *err) {
    const struct original *original = context;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    print_note("the stored copy of the store paths is damaged, so it is being made again");
    return pack(&image, original->session, &original->host, &original->sandbox, err);
}

bool nix_packing_make_image(struct root_image *out, struct session *session,
                            const struct nix_host *host, const struct sandbox *sandbox,
                            struct error *err) {
    if (!pack(out, session, host, sandbox, err))
        return false;
    struct original *original = memory_new(1, sizeof *original);
    *original = (struct original){session, {.root = copy_text(host->root)}, copy_sandbox(sandbox)};
    remake_offer(session->store, &out->digest,
                 (struct remaker){pack_again, original_free, original});
    return true;
}

bool nix_packing_map_checked(struct mapped_file *out, struct session *session,
                             const struct nix_host *host, const struct sandbox *sandbox,
                             struct error *err) {
    AUTO_ROOT_IMAGE struct root_image image = {0};
    AUTO_IMAGE_READER struct image_reader reader = {0};
    if (!nix_packing_make_image(&image, session, host, sandbox, err) ||
        !image_reader_open(&reader, session->store, &image.digest, err) ||
        !image_reader_check(&reader, 0, reader.image.size, err))
        return false;
    file_shed(&reader.image);
    *out = reader.image;
    reader.image = (struct mapped_file){0};
    return true;
}
