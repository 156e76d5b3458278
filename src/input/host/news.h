/* What a view has done that its user should hear of. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum host_news_kind {
    HOST_NEWS_READ,   /* from the host, beyond a recorded run's answers */
    HOST_NEWS_LOOKED, /* the same, for a look */
    HOST_NEWS_NOT_RECORDED,
    HOST_NEWS_CHANGED,
    HOST_NEWS_KINDS,
};

/* A zeroed one is empty. */
struct host_news {
    struct {
        uint64_t count;
        struct buffer paths; /* the first few, as a sentence has them */
    } kinds[HOST_NEWS_KINDS];
};

void host_news_add(struct host_news *news, enum host_news_kind kind, const char *path);
/* Gives one note and forgets it, or returns false if there is none. */
bool host_news_take(struct host_news *news, struct error *note);
void host_news_free(struct host_news *news);
