#include "search/source/symbols_pool.h"

static struct symbols *pop(struct symbols_pool *pool) {
    size_t count = BUFFER_COUNT(&pool->idle, struct symbols *);
    if (!count)
        return NULL;
    struct symbols *last = ((struct symbols **)pool->idle.data)[count - 1];
    buffer_truncate(&pool->idle, (count - 1) * sizeof(struct symbols *));
    return last;
}

struct symbols *symbols_pool_take(struct symbols_pool *pool, struct runner *runner,
                                  const struct run_spec *spec) {
    pthread_mutex_lock(&pool->lock);
    struct symbols *symbols = pop(pool);
    pthread_mutex_unlock(&pool->lock);
    if (!symbols)
        return symbols_create_live(runner, spec);
    symbols_follow(symbols, runner);
    return symbols;
}

void symbols_pool_give(struct symbols_pool *pool, struct symbols *symbols) {
    symbols_release_files(symbols);
    pthread_mutex_lock(&pool->lock);
    buffer_append(&pool->idle, (const void *)&symbols, sizeof(struct symbols *));
    pthread_mutex_unlock(&pool->lock);
}

void symbols_pool_free(struct symbols_pool *pool) {
    for (struct symbols *symbols; (symbols = pop(pool));)
        symbols_destroy_at(&symbols);
    buffer_free(&pool->idle);
}
