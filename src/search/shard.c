#include "search/shard.h"

#include "base/random.h"
#include "base/text.h"

#include <string.h>

bool shard_parse(struct shard *out, const char *text, struct error *err) {
    AUTO_FREE char *copy = memory_copy_string(text);
    char *count = copy;
    const char *index = strsep(&count, "/");
    if (!count || !text_parse_number(index, &out->index) || !text_parse_number(count, &out->count))
        return error_set(err, "'%s' is not I/N, such as 2/8", text);
    if (out->count < 1 || out->count > SHARD_MAX_COUNT)
        return error_set(err, "a search has from 1 to %d shards, not %s", SHARD_MAX_COUNT, count);
    if (out->index >= 1 && out->index <= out->count)
        return true;
    error_set(err, "there is no shard %s of %s", index, count);
    return error_hint(err, "shards are numbered from 1/%s to %s/%s", count, count, count);
}

/* Causes and strategies take turns, so a plain round robin would give some shards only one of them.
 * Each group of `count` trials is therefore rotated by a random amount. */
bool shard_owns(struct shard shard, uint64_t trial) {
    if (shard.count <= 1)
        return true;
    struct random random = random_seeded(shard.count, trial / shard.count);
    return (trial + random_below(&random, shard.count)) % shard.count == shard.index - 1;
}

size_t shard_mask_describe(struct buffer *out, const struct shard_mask *mask) {
    AUTO_BUFFER struct buffer list = {0};
    size_t count = 0;
    for (size_t i = 0; i < SHARD_MAX_COUNT; i++) {
        size_t start = i;
        while (i < SHARD_MAX_COUNT && mask->has[i])
            i++;
        if (i > start)
            buffer_format(&list, "%s%zu", count ? ", " : "", start + 1);
        if (i > start + 1)
            buffer_format(&list, "%s%zu", i > start + 2 ? "-" : ", ", i);
        count += i - start;
    }
    if (count)
        buffer_format(out, "shard%s %s", plural(count), (const char *)list.data);
    return count;
}
