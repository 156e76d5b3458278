/* Explains the illegal instructions that a run's processes died of. */
#pragma once

#include "engine/invalid_opcode.h"
#include "run/record.h"
#include "trace/illegal.h"

#include <jansson.h>

enum { ILLEGAL_MOST = 4 };

struct illegal {
    struct illegal_fault fault;
    struct invalid_opcode opcode;
    char *text;   /* plain, with the step and the thread */
    char *advice; /* may be NULL, as it is if the next one has the same */
};

/* A zeroed one is empty. */
struct illegal_list {
    struct illegal items[ILLEGAL_MOST];
    size_t count;
};

/* The caller releases *out in any case. */
bool illegal_read(struct illegal_list *out, const struct store *store,
                  const struct run_record *record, struct error *err);
void illegal_free(struct illegal_list *list);

/* Sets the key "illegal_instructions". */
void illegal_add_json(json_t *object, const struct illegal_list *list);
