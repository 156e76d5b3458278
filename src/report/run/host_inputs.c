#include "report/run/host_inputs.h"

#include "base/json.h"
#include "base/units.h"
#include "input/host/inventory.h"
#include "run/needs.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { SHOWN_DIGITS = 12 };

/* A node with its parts, which in a parsed inventory follow one another. */
struct host_input {
    const struct host_node *node;
    struct host_part *const *parts;
    size_t part_count;
    int error; /* its own, or that of a part */
    uint64_t bytes_read;
};

static struct host_input take_input(const struct host_tree *tree, size_t index, size_t *next_part) {
    struct host_input input = {tree->nodes[index], tree->parts + *next_part,
                               .error = tree->nodes[index]->error};
    for (; *next_part < tree->part_count && tree->parts[*next_part]->node == input.node;
         ++*next_part) {
        const struct host_part *part = tree->parts[*next_part];
        input.part_count++;
        input.error = part->error ? part->error : input.error;
        if (host_part_has_contents(part))
            input.bytes_read += host_part_range(part->node, part->index).size;
    }
    return input;
}

static const char *access_of(const struct host_input *input) {
    if (input->error == HOST_NOT_RECORDED)
        return "unrecorded";
    if (input->error)
        return input->node->error == ENOENT ? "absent" : "refused";
    if (input->part_count == 0)
        return "seen";
    return S_ISDIR(input->node->status.mode) ? "listed" : "read";
}

static const char *type_of(mode_t mode) {
    if (S_ISREG(mode))
        return "file";
    if (S_ISDIR(mode))
        return "directory";
    if (S_ISLNK(mode))
        return "symlink";
    return mode ? "fifo" : NULL;
}

/* NULL unless it is stored as a whole. */
static const char *digest_of_input(const struct host_input *input, char hex[DIGEST_HEX_SIZE]) {
    return input->part_count > 0 && host_part_has_contents(input->parts[0]) &&
                   host_part_count(input->node) == 1
               ? digest_to_hex(&input->parts[0]->digest, hex)
               : NULL;
}

static json_t *input_json(const struct host_input *input) {
    const struct host_node *node = input->node;
    char hex[DIGEST_HEX_SIZE];
    return json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:o, s:o}", "path", json_of_text(node->path), "access",
        access_of(input), "type", json_of_text(type_of(node->status.mode)), "size",
        S_ISREG(node->status.mode) ? json_of_number(node->status.size) : json_null(),
        "stored_bytes", json_of_number(input->bytes_read), "sha256",
        json_of_text(digest_of_input(input, hex)), "target", json_of_text(node->target));
}

static void describe_input(struct buffer *out, const struct host_input *input) {
    const struct host_node *node = input->node;
    char hex[DIGEST_HEX_SIZE];
    char size[UNITS_TEXT_SIZE];
    const char *digest = digest_of_input(input, hex);
    buffer_format(out, "%-10s %10s %-12.*s ", access_of(input),
                  S_ISREG(node->status.mode) ? units_describe_size(node->status.size, size) : "",
                  SHOWN_DIGITS, digest ? digest : "");
    text_escape(out, node->path, strlen(node->path));
    if (S_ISDIR(node->status.mode) && node->parent)
        buffer_format(out, "/");
    if (node->target) {
        buffer_format(out, " -> ");
        text_escape(out, node->target, strlen(node->target));
    }
    if (input->bytes_read > 0 && input->bytes_read < node->status.size)
        buffer_format(out, " (%s of it)", units_describe_size(input->bytes_read, size));
    if (strcmp(access_of(input), "refused") == 0)
        buffer_format(out, " (%s)", strerror(input->error));
    buffer_format(out, "\n");
}

static bool load(struct host_tree *out, const struct store *store, const struct run_record *record,
                 struct error *err) {
    if (!record->spec.host) {
        error_set(err, "--inputs is for a run on the host's own files, and this one has a root");
        return error_hint(err, "`rewind events RUN --kind open` shows what it opened");
    }
    return needs_check(store, record, err) &&
           inventory_load(out, store, spec_inventory(&record->spec), err);
}

bool host_inputs_text(struct buffer *out, const struct store *store,
                      const struct run_record *record, struct error *err) {
    AUTO_HOST_TREE struct host_tree tree = {0};
    if (!load(&tree, store, record, err))
        return false;
    for (size_t i = 0, part = 0; i < tree.node_count; i++) {
        struct host_input input = take_input(&tree, i, &part);
        describe_input(out, &input);
    }
    return true;
}

bool host_inputs_json(json_t **out, const struct store *store, const struct run_record *record,
                      struct error *err) {
    AUTO_HOST_TREE struct host_tree tree = {0};
    if (!load(&tree, store, record, err))
        return false;
    *out = json_array();
    for (size_t i = 0, part = 0; i < tree.node_count; i++) {
        struct host_input input = take_input(&tree, i, &part);
        json_array_append_new(*out, input_json(&input));
    }
    return true;
}

bool host_inputs_summarize(char **out, const struct store *store, const struct run_record *record,
                           struct error *err) {
    AUTO_HOST_TREE struct host_tree tree = {0};
    struct file_total read = {0};
    char size[UNITS_TEXT_SIZE];
    if (!load(&tree, store, record, err))
        return false;
    for (size_t i = 0, part = 0; i < tree.node_count; i++) {
        struct host_input input = take_input(&tree, i, &part);
        read.count += strcmp(access_of(&input), "read") == 0;
        read.bytes += input.bytes_read;
    }
    *out = memory_format("%" PRIu64 " read (%s), of %zu looked for", read.count,
                         units_describe_size(read.bytes, size), tree.node_count);
    return true;
}
