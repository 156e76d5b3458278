#include "tests/input/layers.h"

#include <string.h>
#include <unistd.h>

static char *put_bytes(const char *layout, const void *data, size_t size, const char *more) {
    char hex[DIGEST_HEX_SIZE];
    struct digest digest = digest_of(data, size);
    AUTO_FREE char *path = memory_format("%s/blobs/sha256/%s", layout, digest_to_hex(&digest, hex));
    put_file(path, data, size);
    return memory_format("{%s \"digest\": \"sha256:%s\", \"size\": %zu}", more, hex, size);
}

char *put_blob(const char *layout, const char *text, const char *more) {
    return put_bytes(layout, text, strlen(text), more);
}

char *put_manifest(const char *layout, const char *layers, const char *config, const char *more) {
    AUTO_BUFFER struct buffer descriptors = {0};
    AUTO_BUFFER struct buffer diff_ids = {0};
    AUTO_FREE char *names = memory_copy_string(layers);
    for (char *rest = names; rest;) {
        char hex[DIGEST_HEX_SIZE];
        const char *name = strsep(&rest, " ");
        AUTO_FREE char *packed = memory_format("%s.packed", name);
        AUTO_BUFFER struct buffer tar = get_file(name);
        AUTO_BUFFER struct buffer stored = get_file(access(packed, F_OK) == 0 ? packed : name);
        AUTO_FREE char *descriptor = put_bytes(layout, stored.data, stored.size, "");
        struct digest diff_id = digest_of(tar.data, tar.size);
        buffer_format(&descriptors, "%s%s", descriptor, rest ? "," : "");
        buffer_format(&diff_ids, "\"sha256:%s\"%s", digest_to_hex(&diff_id, hex), rest ? "," : "");
    }
    AUTO_FREE char *text =
        memory_format("{%s \"rootfs\": {\"diff_ids\": [%s]}}", config, diff_ids.data);
    AUTO_FREE char *descriptor = put_blob(layout, text, "");
    AUTO_FREE char *manifest =
        memory_format("{\"config\": %s, \"layers\": [%s]}", descriptor, descriptors.data);
    return put_blob(layout, manifest, more);
}

void put_index(const char *layout, const char *format, ...) {
    AUTO_BUFFER struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_format(&text, "{\"schemaVersion\": 2, \"manifests\": [");
    buffer_format_list(&text, format, args);
    buffer_format(&text, "]}");
    va_end(args);
    AUTO_FREE char *index = memory_format("%s/index.json", layout);
    AUTO_FREE char *marker = memory_format("%s/oci-layout", layout);
    put_file(index, text.data, text.size);
    put_text(marker, "{\"imageLayoutVersion\": \"1.0.0\"}");
}

void put_layout(const char *layout, const char *layers) {
    AUTO_FREE char *descriptor = put_manifest(layout, layers, "", "");
    put_index(layout, "%s", descriptor);
}
