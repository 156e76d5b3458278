/* One call on a thread's stack, with its function and source line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct frame_state;
struct language;

/* Whose code a frame is in. A stack's own frames are those of the highest rank that it has. */
enum rank { RANK_RUNTIME, RANK_SYSTEM, RANK_DEPENDENCY, RANK_WITHOUT_LINES, RANK_OWN };

struct frame {
    uint64_t address; /* of the next instruction; in a caller, that is where it will return to */
    char *function;   /* or NULL */
    char *file;       /* as it was compiled; NULL without debug information */
    unsigned line;    /* or 0 */
    char *module;     /* the path of the program or library, or NULL */
    uint64_t offset;  /* `address`, as that file has it */
    bool inlined;     /* into the next frame */
    bool interrupted; /* by a signal, whose handler is further in */
    bool guessed;     /* found by searching the stack, as its callee has no unwind table */
    bool submitted;   /* it is another thread's, from when that made the request that this serves */
    bool own;         /* the program's own code, rather than a runtime's or a system library's */
    enum rank rank;
    /* For a frame that a language added, this is of the native frame that executes it. */
    struct frame_state *state;
    const struct language *language; /* that added it, or NULL */
    uint64_t handles[4];             /* with which that language finds its variables */
};
