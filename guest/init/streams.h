/* The job's standard streams. The kernel fills and empties the pipes itself, so init has work only
 * with a terminal. */
#pragma once

#include "job.h"
#include "user.h"

#include <stdbool.h>
#include <stdint.h>

struct streams {
    int job_ends[3];
    int terminal; /* the master, or -1 */
    int input;    /* where input is written, or -1 unless some is due */
    uint64_t input_offset;
    int end_marks; /* how many end-of-file characters the terminal is still owed */
    bool is_log;   /* the terminal is a Nix builder's */
};

struct streams streams_open(const struct guest_job *job, const struct user *user);
void streams_open_pipe(int ends[2]);
void streams_open_terminal(struct streams *streams, const struct user *user);
/* From now on, input is written to the terminal. */
void streams_start_typing(struct streams *streams);
/* Moves whatever can be moved without blocking. */
void streams_pump(struct streams *streams);
