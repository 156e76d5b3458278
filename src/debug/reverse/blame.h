/* Finds the last write to a range of a process's memory, and the accesses since then. */
#pragma once

#include "debug/guest/guest.h"
#include "debug/reverse/timeline.h"

struct blame_subject {
    uint32_t pid;
    uint64_t address, size;
};

enum blame_verdict {
    BLAME_WRITTEN,
    BLAME_UNTOUCHED, /* it is as it was mapped: zeros, or what its file has */
};

struct blame {
    enum blame_verdict verdict;
    uint64_t time; /* just after the write, or else when the program was loaded */
    bool by_kernel;
    bool shared;      /* the memory is mapped so that other processes can write it */
    uint64_t address; /* of the first byte that was written, as the writer has it */
    uint64_t offset;  /* of that byte in the subject */
};

/* Searches back from now. After a write, the timeline is left just before its instruction. */
bool blame_find(struct blame *out, struct timeline *timeline, struct guest *guest,
                struct trace *trace, const struct blame_subject *subject, struct error *err);

/* Appends a physical struct engine_watch for each part of the subject that has a page now. */
void blame_locate(struct buffer *out, struct guest *guest, const struct blame_subject *subject,
                  unsigned kinds);

struct blame_access {
    uint64_t rip;
    bool written, by_kernel;
};

/* The machine is just after the access. */
typedef void blame_visitor(void *context, const struct blame_access *access);

/* Visits each access from just after `blame`'s write until `end`. */
bool blame_visit_accesses(const struct blame *blame, struct timeline *timeline, struct guest *guest,
                          const struct blame_subject *subject, uint64_t end, blame_visitor *visit,
                          void *context, struct error *err);
