/* Tracks which processes have which files open for writing, as a run's events are read. */
#pragma once

#include "trace/threads.h"

/* One open file, however many descriptors and processes share it. */
struct writer {
    uint64_t handle, file;
    uint32_t opener;  /* a tid */
    uint32_t changer; /* the tid that last changed the file through it, or 0 if none has */
    bool created;     /* the file was not there before */
    bool emptied;     /* open() left the file empty, and nothing has been written since */
    char *path;       /* by which it was opened */
};

/* A zeroed one is ready for a run's first event. */
struct writers {
    struct thread_table table;
    struct writer *items; /* oldest first */
    size_t count, capacity;
    struct u64_map files;   /* from a path to the identity of the file that has it */
    struct u64_map created; /* from a tid to the file that it has made and is about to open */
};

#define WRITERS_KINDS                                                                              \
    (THREAD_TABLE_KINDS | event_kind_bit(EVENT_CREATE) | event_kind_bit(EVENT_OPEN) |              \
     event_kind_bit(EVENT_WRITE) | event_kind_bit(EVENT_CLOSE) | event_kind_bit(EVENT_RENAME) |    \
     event_kind_bit(EVENT_UNLINK))

/* If the event changes a file through a writer, returns that. It is good until the next call. */
const struct writer *writers_add(struct writers *writers, const struct event *event);
/* The identity of the file that an event is about, or 0 if that is not known. */
uint64_t writers_file(const struct writers *writers, const struct event *event);
void writers_free(struct writers *writers);
