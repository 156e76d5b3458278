/* Writes a run's events to a file as they happen. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "trace/event.h"
#include "trace/reader.h"

struct trace_writer;

/* `fd` stays the caller's. `name` is for messages. */
struct trace_writer *trace_writer_create(int fd, const char *name);
/* Accepts NULL. */
void trace_writer_destroy(struct trace_writer *writer);

bool trace_writer_add(struct trace_writer *writer, const struct event *event, struct error *err);

/* Completes the file, and gives the SHA-256 of all of it. */
bool trace_writer_finish(struct trace_writer *writer, struct digest *content, struct error *err);

/* Adds the events of a trace up to and including a step. */
bool trace_writer_copy(struct trace_writer *writer, struct trace *trace, uint64_t last_step,
                       struct error *err);
