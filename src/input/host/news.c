#include "input/host/news.h"

#include <inttypes.h>

enum { NAMED_PATHS = 5 };

static const struct {
    const char *lead, *hint;
} words[HOST_NEWS_KINDS] = {
    [HOST_NEWS_READ] = {"taken from the host as it is now, since the run never read it", NULL},
    [HOST_NEWS_LOOKED] = {"looked for on the host as it is now, since the run never did", NULL},
    [HOST_NEWS_NOT_RECORDED] = {"not recorded, and so missing in the guest",
                                "an imported run has only what it read, and gets no file of this "
                                "machine"},
    [HOST_NEWS_CHANGED] = {"changed on the host since the run looked at it, and so unreadable",
                           NULL},
};

void host_news_add(struct host_news *news, enum host_news_kind kind, const char *path) {
    uint64_t before = news->kinds[kind].count++;
    if (before < NAMED_PATHS)
        buffer_format(&news->kinds[kind].paths, "%s%s", before ? ", " : "", path);
}

static void forget(struct host_news *news, enum host_news_kind kind) {
    news->kinds[kind].count = 0;
    buffer_free(&news->kinds[kind].paths);
}

bool host_news_take(struct host_news *news, struct error *note) {
    for (enum host_news_kind kind = 0; kind < HOST_NEWS_KINDS; kind++) {
        uint64_t count = news->kinds[kind].count;
        struct buffer *paths = &news->kinds[kind].paths;
        if (count == 0)
            continue;
        if (count > NAMED_PATHS)
            buffer_format(paths, " and %" PRIu64 " more", count - NAMED_PATHS);
        error_set(note, "%s: %s", words[kind].lead, (const char *)paths->data);
        if (words[kind].hint)
            error_hint(note, "%s", words[kind].hint);
        forget(news, kind);
        /* Looks come with every read, and would only bury it. */
        if (kind == HOST_NEWS_READ)
            forget(news, HOST_NEWS_LOOKED);
        return true;
    }
    return false;
}

void host_news_free(struct host_news *news) {
    for (enum host_news_kind kind = 0; kind < HOST_NEWS_KINDS; kind++)
        forget(news, kind);
}
