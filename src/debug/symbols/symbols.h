/* The programs, libraries, debug files and sources of one run. Each is read from the guest when it
 * is first needed, and kept for every later position at which it is the same file. */
#pragma once

#include "debug/guest/guest.h"
#include "run/position.h"

struct symbols;

#define AUTO_SYMBOLS CLEANUP(symbols_destroy_at)

/* Reads nothing yet. The caller owns the result; `context` and `record` must outlive it, and it
 * must outlive the views, stacks and values made from it. */
struct symbols *symbols_create(const struct run_context *context, const struct run_record *record);
/* For whatever `runner` is executing, which needs no record. Its views must be opened on that
 * runner, between runs of the engine. Reading a file copies the machine, so it costs as much as a
 * snapshot, but what was read is kept for later executions. */
struct symbols *symbols_create_live(struct runner *runner, const struct run_spec *spec);
/* Has live ones read from another runner, which executes runs with the same files. */
void symbols_follow(struct symbols *symbols, struct runner *runner);
/* Frees the machine and the copies of files that reading took. Objects stay. */
void symbols_release_files(struct symbols *symbols);
void symbols_destroy_at(struct symbols **symbols);

/* Also looks for the debug files of libc and its like, which takes time. */
void symbols_include_runtimes(struct symbols *symbols);
/* Also asks debuginfod servers. It is for commands that the user runs in order to debug. */
void symbols_include_servers(struct symbols *symbols);

/* A machine of that run, wherever it is now. A zeroed one is closed. */
struct view {
    struct symbols *symbols;
    struct runner *runner;
    struct guest *guest;
    bool owns_runner;
};

#define AUTO_VIEW CLEANUP(view_close)

/* The first borrows a runner, and the second makes its own. The caller closes *out in any case. */
bool view_open(struct view *out, struct symbols *symbols, struct runner *runner, struct error *err);
bool view_seek(struct view *out, struct symbols *symbols, struct position position,
               struct error *err);
void view_close(struct view *view);
struct position view_position(const struct view *view);
