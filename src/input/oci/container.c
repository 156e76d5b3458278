#include "input/oci/container.h"

#include "input/archive/tar.h"
#include "input/oci/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LAYERS = 1024 };

static bool check_diff_id(const struct digest *actual, const struct digest *listed,
                          struct error *err) {
    if (digest_equal(actual, listed))
        return true;
    error_set(err, "it is damaged: its contents do not match the diff_id in the image's config");
    return error_hint(err, "save or copy the image again");
}

static bool read_layer(struct layer *layer, struct tree *tree, const struct content_reader *reader,
                       const struct digest *stored, const struct digest *diff_id,
                       const struct container_request *request, struct error *err) {
    AUTO_STREAM struct stream *stream = NULL;
    if (reader->content->size == 0)
        return check_diff_id(stored, diff_id, err);
    if (!stream_open_content(&stream, reader, request->progress, err))
        return false;
    if (!stream_is_compressed(stream))
        return check_diff_id(stored, diff_id, err) &&
               tar_read_layer(layer, tree, stream, request->spool_directory, err);
    if (!tar_read_layer(layer, tree, stream, request->spool_directory, err))
        return false;
    struct digest unpacked = stream_digest(stream);
    return check_diff_id(&unpacked, diff_id, err);
}

static bool add_layer(struct tree *tree, const struct bundle *bundle, const char *name,
                      const json_t *listed, const struct container_request *request,
                      struct error *err) {
    AUTO_CONTENT struct content content = {0};
    AUTO_CONTENT_READER struct content_reader reader = {0};
    AUTO_LAYER struct layer layer = {0};
    struct digest diff_id;
    struct digest stored;
    if (!bundle_parse_digest(&diff_id, json_string_value(listed), err) ||
        !bundle_find(&content, bundle, name, err) ||
        !content_open(&reader, &content, bundle->tree->spool, err) ||
        !bundle_verify(&stored, &reader, name, request->progress, err))
        return false;
    return (read_layer(&layer, tree, &reader, &stored, &diff_id, request, err) &&
            content_confirm(&reader, err) && layer_apply(&layer, tree, err)) ||
           error_wrap(err, "layer %s", name);
}

bool container_add(struct tree *tree, char **settings, const struct bundle *bundle,
                   const struct container_request *request, struct error *err) {
    AUTO_CATALOG struct catalog catalog = {0};
    const struct listed_image *image = NULL;
    if (!catalog_read(&catalog, bundle, err) ||
        !catalog_choose(&image, &catalog, request->name, err))
        return false;
    const json_t *diff_ids = json_object_get(json_object_get(image->config, "rootfs"), "diff_ids");
    if (image->layers.count > MAX_LAYERS)
        return error_set(err, "it has more than the limit of %d layers", MAX_LAYERS);
    if (json_array_size(diff_ids) != image->layers.count)
        return error_set(err, "its manifest lists %zu layers, but its config %zu",
                         image->layers.count, json_array_size(diff_ids));
    for (size_t i = 0; i < image->layers.count; i++)
        if (!add_layer(tree, bundle, image->layers.items[i], json_array_get(diff_ids, i), request,
                       err))
            return false;
    const json_t *wanted = json_object_get(image->config, "config");
    *settings = json_is_object(wanted) ? json_dumps(wanted, JSON_COMPACT) : NULL;
    return true;
}

static bool take_list(struct string_list *out, const json_t *object, const char *key,
                      struct error *err) {
    const json_t *list = json_object_get(object, key);
    bool ok = !list || json_is_null(list) || json_is_array(list) || json_is_string(list);
    if (json_is_string(list)) /* Docker takes it for a list of one */
        string_list_add(out, json_string_value(list));
    for (size_t i = 0; ok && i < json_array_size(list); i++)
        if ((ok = json_is_string(json_array_get(list, i))))
            string_list_add(out, json_string_value(json_array_get(list, i)));
    return ok || error_set(err, "the image's %s is not a list of strings", key);
}

bool container_settings_parse(struct container_settings *out, const char *text, struct error *err) {
    json_auto_t *object = json_loads(text, 0, NULL);
    const char *user = bundle_text(object, "User");
    const char *directory = bundle_text(object, "WorkingDir");
    if (*user)
        out->user = memory_copy_string(user);
    if (*directory)
        out->directory = memory_format("%s%s", *directory == '/' ? "" : "/", directory);
    if (!take_list(&out->environment, object, "Env", err) ||
        !take_list(&out->entrypoint, object, "Entrypoint", err) ||
        !take_list(&out->command, object, "Cmd", err))
        return false;
    /* How a Dockerfile takes back the entrypoint of the image that it builds on. */
    if (out->entrypoint.count == 1 && !*out->entrypoint.items[0])
        string_list_free(&out->entrypoint);
    for (size_t i = 0; i < out->environment.count; i++) {
        const char *variable = out->environment.items[i];
        if (*variable == '=' || !strchr(variable, '='))
            return error_set(err, "the image's Env has '%.200s', which is not NAME=VALUE",
                             variable);
    }
    return true;
}

void container_settings_free(struct container_settings *settings) {
    string_list_free(&settings->environment);
    string_list_free(&settings->entrypoint);
    string_list_free(&settings->command);
    free(settings->user);
    free(settings->directory);
    *settings = (struct container_settings){0};
}
