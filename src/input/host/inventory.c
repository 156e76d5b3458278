#include "input/host/inventory.h"

#include "base/units.h"
#include "store/blob.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "rewindhf"

struct header {
    char magic[sizeof MAGIC - 1];
    uint32_t version, node_count;
};

/* Then its name, a link's target, and its parts. */
struct stored_node {
    uint64_t size;
    int64_t seconds;
    uint32_t nanoseconds, mode, uid, gid, links;
    uint32_t group;  /* numbered from 1 as they first appear */
    uint32_t parent; /* the index of an earlier node */
    uint32_t error, name_size, part_count;
};

/* Then `size` bytes: the digest of the contents, or the listing. */
struct stored_part {
    uint64_t index;
    uint32_t error, size;
};

struct answer {
    const struct host_node *node;
    uint64_t part;
};

static int compare_answers(const void *first, const void *second) {
    const struct answer *a = first;
    const struct answer *b = second;
    return a->node == b->node ? (a->part > b->part) - (a->part < b->part)
                              : strcmp(a->node->path, b->node->path);
}

struct numbering {
    struct u64_map nodes, groups;
};

static void numbering_free(struct numbering *numbering) {
    u64_map_free(&numbering->nodes);
    u64_map_free(&numbering->groups);
}

static void add_node(struct buffer *out, const struct host_node *node, size_t part_count,
                     bool is_dated, struct numbering *numbering) {
    const struct abi_host_status *status = &node->status;
    struct stored_node stored = {
        .size = status->size,
        .seconds = is_dated ? node->date.tv_sec : status->seconds,
        .nanoseconds = is_dated ? node->date.tv_nsec : status->nanoseconds,
        .mode = status->mode,
        .uid = status->uid,
        .gid = status->gid,
        .links = status->links,
        .parent = node->parent ? u64_map_get(&numbering->nodes, node->parent->status.key) : 0,
        .error = node->error,
        .name_size = strlen(node->name),
        .part_count = part_count,
    };
    size_t index = numbering->nodes.count;
    *u64_map_at(&numbering->nodes, status->key) = index;
    if (node->group) {
        uint64_t *group = u64_map_at(&numbering->groups, node->group);
        *group = *group ? *group : numbering->groups.count;
        stored.group = *group;
    }
    buffer_append(out, &stored, sizeof stored);
    buffer_append(out, node->name, stored.name_size);
    if (node->target)
        buffer_append(out, node->target, status->size);
}

static void add_part(struct buffer *out, const struct host_part *part) {
    bool has_digest = host_part_has_contents(part);
    struct stored_part stored = {part->index, part->error,
                                 has_digest ? DIGEST_SIZE : part->listing.size};
    buffer_append(out, &stored, sizeof stored);
    buffer_append(out, has_digest ? part->digest.bytes : part->listing.data, stored.size);
}

void inventory_format(const struct host_tree *tree, const struct host_question *questions,
                      size_t count, struct buffer *out) {
    AUTO_FREE struct answer *answers = memory_new(count + 1, sizeof *answers);
    struct header header = {MAGIC, INVENTORY_VERSION, 0};
    for (size_t i = 0; i < count; i++) {
        answers[i] = (struct answer){host_tree_node(tree, questions[i].key), questions[i].part};
        header.node_count += questions[i].part == 0;
    }
    qsort(answers, count, sizeof *answers, compare_answers);
    buffer_append(out, &header, sizeof header);

    CLEANUP(numbering_free) struct numbering numbering = {0};
    for (size_t i = 0; i < count; i++) {
        const struct host_node *node = answers[i].node;
        size_t part_count = 0;
        while (answers[i].part == 0 && answers[i + part_count + 1].node == node)
            part_count++;
        bool is_dated = answers[i + part_count].part == HOST_QUESTION_DATE;
        if (answers[i].part == 0)
            add_node(out, node, part_count - is_dated, is_dated, &numbering);
        else if (!is_dated)
            add_part(out, host_tree_part(tree, node, answers[i].part - 1));
    }
}

struct parser {
    struct host_tree *tree;
    const uint8_t *at, *end;
    struct u64_map group_sizes; /* one more than the size of each group's file */
};

static void parser_free(struct parser *parser) {
    u64_map_free(&parser->group_sizes);
}

static bool take(struct parser *parser, void *out, size_t size) {
    if (size > (size_t)(parser->end - parser->at))
        return false;
    memcpy(out, parser->at, size);
    parser->at += size;
    return true;
}

/* `out` has room for `limit` bytes with the NUL. */
static bool take_text(struct parser *parser, char *out, uint64_t size, size_t limit) {
    if (size >= limit || !take(parser, out, size))
        return false;
    out[size] = '\0';
    return strlen(out) == size;
}

static bool take_part(struct parser *parser, struct host_node *node) {
    struct stored_part stored;
    if (!take(parser, &stored, sizeof stored) || stored.index >= host_part_count(node) ||
        stored.error > HOST_NOT_RECORDED || stored.size > (size_t)(parser->end - parser->at))
        return false;
    /* A file may have been read through several of its hard links. */
    const struct host_part *known = host_tree_part(parser->tree, node, stored.index);
    struct digest again = {0};
    if (known)
        return node->group && (int)stored.error == known->error &&
               stored.size == (known->error ? 0 : DIGEST_SIZE) &&
               take(parser, &again, stored.size) && digest_equal(&again, &known->digest);
    struct host_part *part = host_tree_add_part(parser->tree, node, stored.index);
    part->error = (int)stored.error;
    if (S_ISDIR(node->status.mode))
        return take(parser, buffer_extend(&part->listing, stored.size), stored.size) &&
               host_part_index_listing(part);
    return stored.size == (part->error ? 0 : DIGEST_SIZE) &&
           take(parser, &part->digest, stored.size);
}

static bool is_plausible(struct parser *parser, const struct stored_node *stored) {
    mode_t mode = stored->mode;
    if (stored->error)
        return stored->error <= HOST_NOT_RECORDED && !mode && !stored->group;
    if (stored->group) {
        uint64_t *size = u64_map_at(&parser->group_sizes, stored->group);
        if (!S_ISREG(mode) || (*size && *size != stored->size + 1))
            return false;
        *size = stored->size + 1;
    }
    return (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode)) &&
           mode <= (S_IFMT | ALLPERMS) && stored->size <= INT64_MAX &&
           stored->nanoseconds < NS_PER_SECOND && stored->links > 0;
}

static struct host_node *take_name(struct parser *parser, const struct stored_node *stored) {
    struct host_tree *tree = parser->tree;
    char name[NAME_MAX + 1];
    if (!take_text(parser, name, stored->name_size, sizeof name))
        return NULL;
    if (tree->node_count == 0)
        return !*name && S_ISDIR(stored->mode) ? host_tree_add_node(tree, NULL, name) : NULL;
    struct host_node *parent =
        stored->parent < tree->node_count ? tree->nodes[stored->parent] : NULL;
    if (!parent || !S_ISDIR(parent->status.mode) || strlen(parent->path) >= PATH_MAX ||
        !host_is_name(name) || host_tree_node(tree, host_child_key(parent->status.key, name)))
        return NULL;
    return host_tree_add_node(tree, parent, name);
}

static bool take_node(struct parser *parser) {
    struct stored_node stored;
    if (!take(parser, &stored, sizeof stored) || !is_plausible(parser, &stored))
        return false;
    struct host_node *node = take_name(parser, &stored);
    if (!node)
        return false;
    node->status = (struct abi_host_status){
        .key = node->status.key,
        .size = stored.size,
        .seconds = S_ISDIR(stored.mode) ? ABI_HOST_UNDATED : stored.seconds,
        .nanoseconds = S_ISDIR(stored.mode) ? 0 : stored.nanoseconds,
        .mode = stored.mode,
        .uid = stored.uid,
        .gid = stored.gid,
        .links = stored.links,
    };
    node->date = (struct timespec){stored.seconds, stored.nanoseconds};
    node->error = (int)stored.error;
    node->group = stored.group;
    node->is_recorded = true;
    if (S_ISLNK(stored.mode)) {
        char target[PATH_MAX];
        if (!take_text(parser, target, stored.size, sizeof target))
            return false;
        node->target = memory_copy_string(target);
    }
    for (uint32_t i = 0; i < stored.part_count; i++)
        if (!take_part(parser, node))
            return false;
    return true;
}

bool inventory_parse(struct host_tree *out, const uint8_t *data, size_t size, struct error *err) {
    CLEANUP(parser_free) struct parser parser = {out, data, .end = data + size};
    struct header header = {0};
    bool ok = take(&parser, &header, sizeof header) &&
              memcmp(header.magic, MAGIC, sizeof header.magic) == 0;
    if (ok && header.version > INVENTORY_VERSION)
        return error_set(err, "a newer release of Rewind made its " INVENTORY_NAME);
    ok = ok && header.version == INVENTORY_VERSION && header.node_count <= HOST_MAX_NODES;
    for (uint32_t i = 0; ok && i < header.node_count; i++)
        ok = take_node(&parser);
    return (ok && parser.at == parser.end) || error_set(err, "its " INVENTORY_NAME " is malformed");
}

bool inventory_load(struct host_tree *out, const struct store *store, const struct digest *digest,
                    struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    return blob_map(store, digest, INVENTORY_NAME, &file, err) &&
           inventory_parse(out, file.data, file.size, err);
}
