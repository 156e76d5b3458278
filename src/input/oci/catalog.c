#include "input/oci/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED = 1024, MAX_INDEX_DEPTH = 8 };

struct reader {
    struct catalog *catalog;
    const struct bundle *bundle;
    struct string_list names;             /* of the entry of the top index that is being followed */
    struct digest trail[MAX_INDEX_DEPTH]; /* of the documents on the way down from there */
    size_t trail_length;
    size_t visited;
    bool has_docker_list;
};

static json_t *try_json(const struct bundle *bundle, const char *name) {
    json_t *json = NULL;
    struct digest digest;
    struct error ignored;
    return bundle_read_json(&json, &digest, bundle, name, &ignored) ? json : NULL;
}

static bool is_oci_layout(const struct bundle *bundle) {
    return bundle_has(bundle, "oci-layout") && bundle_has(bundle, CATALOG_OCI_FILE);
}

static bool is_docker_list(const json_t *list) {
    const json_t *first = json_array_get(list, 0);
    return *bundle_text(first, "Config") && json_object_get(first, "Layers");
}

/* Docker and its like name some file by a digest. */
static bool has_digest_name(const struct tree *tree) {
    size_t count = 0;
    AUTO_FREE struct child *children = tree_children(tree->root, &count);
    for (size_t i = 0; i < count; i++)
        if (strspn(children[i].name, "0123456789abcdef") == DIGEST_HEX_SIZE - 1)
            return true;
    return false;
}

bool catalog_is_present(const struct bundle *bundle) {
    if (is_oci_layout(bundle))
        return true;
    if (!bundle_has(bundle, CATALOG_DOCKER_FILE))
        return false;
    json_auto_t *list = try_json(bundle, CATALOG_DOCKER_FILE);
    return is_docker_list(list) ||
           ((!list || json_object_get(list, "schemaVersion")) && has_digest_name(bundle->tree));
}

/* Both a config and a descriptor's platform have these members. What is not said is taken to fit.
 */
static void set_platform(struct listed_image *image, const json_t *object) {
    const char *system = bundle_text(object, "os");
    const char *architecture = bundle_text(object, "architecture");
    const char *variant = bundle_text(object, "variant");
    bool is_ours = !*architecture || strcmp(architecture, "x86_64") == 0;
    free(image->platform);
    image->platform = memory_format("%s/%s%s%s", *system ? system : "linux",
                                    is_ours ? "amd64" : architecture, *variant ? "/" : "", variant);
}

static struct listed_image *add_image(struct reader *reader, const json_t *platform) {
    struct catalog *catalog = reader->catalog;
    catalog->images = memory_grow(catalog->images, &catalog->capacity, catalog->count + 1,
                                  sizeof *catalog->images);
    struct listed_image *image = &catalog->images[catalog->count++];
    *image = (struct listed_image){.is_second_choice = reader->has_docker_list};
    set_platform(image, platform);
    for (size_t i = 0; i < reader->names.count; i++)
        string_list_add(&image->names, reader->names.items[i]);
    char hex[DIGEST_HEX_SIZE];
    for (size_t i = 0; i < reader->trail_length; i++)
        string_list_add(&image->other_ids, digest_to_hex(&reader->trail[i], hex));
    return image;
}

static void set_problem(struct listed_image *image, const struct error *problem) {
    image->problem = memory_new(1, sizeof *problem);
    *image->problem = *problem;
}

static bool count_visit(struct reader *reader, struct error *err) {
    return ++reader->visited <= MAX_LISTED ||
           error_set(err, "it lists more than the limit of %d manifests", MAX_LISTED);
}

static bool read_docker_list(struct reader *reader, const json_t *list, struct error *err) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!count_visit(reader, err))
            return false;
        const json_t *item = json_array_get(list, i);
        const json_t *tags = json_object_get(item, "RepoTags");
        const json_t *layers = json_object_get(item, "Layers");
        struct listed_image *image = add_image(reader, NULL);
        for (size_t j = 0; j < json_array_size(tags); j++)
            if (json_is_string(json_array_get(tags, j)))
                string_list_add(&image->names, json_string_value(json_array_get(tags, j)));
        for (size_t j = 0; j < json_array_size(layers); j++)
            if (json_is_string(json_array_get(layers, j)))
                string_list_add(&image->layers, json_string_value(json_array_get(layers, j)));
        struct error problem;
        if (bundle_read_json(&image->config, &image->id, reader->bundle,
                             bundle_text(item, "Config"), &problem))
            set_platform(image, image->config);
        else
            set_problem(image, &problem);
    }
    reader->has_docker_list = reader->catalog->count > 0;
    return true;
}

/* Attestations, signatures and charts travel as manifests too, with other things for layers. */
static bool describes_image(const json_t *manifest) {
    const char *type = bundle_text(json_object_get(manifest, "config"), "mediaType");
    const json_t *layers = json_object_get(manifest, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const char *layer_type = bundle_text(json_array_get(layers, i), "mediaType");
        if (*layer_type && !strstr(layer_type, ".tar"))
            return false;
    }
    return !*type || strcmp(type, "application/vnd.oci.image.config.v1+json") == 0 ||
           strcmp(type, "application/vnd.docker.container.image.v1+json") == 0;
}

static bool read_manifest(struct listed_image *image, const struct bundle *bundle,
                          const json_t *manifest, struct error *err) {
    const json_t *layers = json_object_get(manifest, "layers");
    const json_t *config = json_object_get(manifest, "config");
    if (!config) {
        error_set(err, "its manifest names no config, as those of Docker's schema 1 do not");
        return error_hint(err, "convert it with `skopeo copy --format oci`");
    }
    for (size_t i = 0; i < json_array_size(layers); i++) {
        AUTO_FREE char *name = NULL;
        if (strstr(bundle_text(json_array_get(layers, i), "mediaType"), "+encrypted")) {
            error_set(err, "its layers are encrypted");
            return error_hint(err, "decrypt it with `skopeo copy --decryption-key`");
        }
        if (!bundle_name_blob(&name, bundle, json_array_get(layers, i), err))
            return false;
        string_list_add(&image->layers, name);
    }
    AUTO_FREE char *name = NULL;
    return bundle_name_blob(&name, bundle, config, err) &&
           bundle_read_json(&image->config, &image->id, bundle, name, err);
}

static void add_manifest(struct reader *reader, const json_t *manifest, const json_t *platform) {
    if (!describes_image(manifest))
        return;
    struct listed_image *image = add_image(reader, platform);
    struct error problem;
    if (!read_manifest(image, reader->bundle, manifest, &problem))
        set_problem(image, &problem);
    else if (!platform)
        set_platform(image, image->config);
}

static bool read_index(struct reader *reader, const json_t *index, unsigned depth,
                       struct error *err);

static bool follow(struct reader *reader, const json_t *descriptor, unsigned depth,
                   struct error *err) {
    const json_t *platform = json_object_get(descriptor, "platform");
    if (strcmp(bundle_text(platform, "architecture"), "unknown") == 0)
        return true; /* BuildKit's mark for an attestation */
    AUTO_FREE char *name = NULL;
    json_auto_t *document = NULL;
    struct digest digest;
    struct error problem;
    if (!bundle_name_blob(&name, reader->bundle, descriptor, &problem) ||
        !bundle_read_json(&document, &digest, reader->bundle, name, &problem)) {
        /* Docker saves a whole index, but only the platforms that it has pulled. */
        if (!name || !platform || bundle_has(reader->bundle, name))
            set_problem(add_image(reader, platform), &problem);
        return true;
    }
    bool ok = true;
    reader->trail[reader->trail_length++] = digest;
    if (json_object_get(document, "manifests"))
        ok = read_index(reader, document, depth + 1, err);
    else
        add_manifest(reader, document, platform);
    reader->trail_length--;
    return ok;
}

static void take_names(struct string_list *names, const json_t *descriptor) {
    static const char *const keys[] = {"io.containerd.image.name",
                                       "org.opencontainers.image.ref.name"};
    string_list_free(names);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const char *name = bundle_text(json_object_get(descriptor, "annotations"), keys[i]);
        if (*name)
            string_list_add(names, name);
    }
}

static bool read_index(struct reader *reader, const json_t *index, unsigned depth,
                       struct error *err) {
    if (depth > MAX_INDEX_DEPTH)
        return error_set(err, "its indexes nest deeper than the limit of %d", MAX_INDEX_DEPTH);
    const json_t *descriptors = json_object_get(index, "manifests");
    for (size_t i = 0; i < json_array_size(descriptors); i++) {
        const json_t *descriptor = json_array_get(descriptors, i);
        if (depth == 1)
            take_names(&reader->names, descriptor);
        if (!count_visit(reader, err) || !follow(reader, descriptor, depth, err))
            return false;
    }
    return true;
}

static bool read_file(struct reader *reader, const char *name, struct error *err) {
    json_auto_t *document = NULL;
    struct digest digest;
    if (!bundle_read_json(&document, &digest, reader->bundle, name, err))
        return false;
    if (json_is_array(document))
        return read_docker_list(reader, document, err);
    if (json_object_get(document, "manifests"))
        return read_index(reader, document, 1, err);
    if (json_object_get(document, "layers") || json_object_get(document, "fsLayers")) {
        reader->trail[reader->trail_length++] = digest;
        add_manifest(reader, document, NULL);
        reader->trail_length--;
    }
    return true;
}

/* Docker's newer archives have both lists. Its own has all the tags, and the index all platforms.
 */
bool catalog_read(struct catalog *out, const struct bundle *bundle, struct error *err) {
    struct reader reader = {.catalog = out, .bundle = bundle};
    bool ok = (!bundle_has(bundle, CATALOG_DOCKER_FILE) ||
               read_file(&reader, CATALOG_DOCKER_FILE, err)) &&
              (!is_oci_layout(bundle) || read_file(&reader, CATALOG_OCI_FILE, err));
    string_list_free(&reader.names);
    return ok;
}

void catalog_free(struct catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++) {
        struct listed_image *image = &catalog->images[i];
        string_list_free(&image->names);
        string_list_free(&image->other_ids);
        string_list_free(&image->layers);
        json_decref(image->config);
        free(image->platform);
        free(image->problem);
    }
    free(catalog->images);
    *catalog = (struct catalog){0};
}
