/* Symbols for the machines of one search or suite. Reading a runtime's files takes as long as many
 * trials, so they are passed from one execution to the next. Any thread may take and give. */
#pragma once

#include "debug/symbols/symbols.h"

#include <pthread.h>

/* A zeroed one is empty. */
struct symbols_pool {
    pthread_mutex_t lock;
    struct buffer idle; /* of struct symbols * */
};

/* For what `runner` executes until they are given back. All specs have the same files. */
struct symbols *symbols_pool_take(struct symbols_pool *pool, struct runner *runner,
                                  const struct run_spec *spec);
void symbols_pool_give(struct symbols_pool *pool, struct symbols *symbols);
void symbols_pool_free(struct symbols_pool *pool);
