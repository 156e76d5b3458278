/* Asking a machine's init about the job, which is frozen first. Afterwards the machine is no longer
 * the run that it was: all it is good for is to be loaded again or destroyed. */
#pragma once

#include "guest/inspection.h"
#include "machine/machine.h"

/* A shell's side of the host. */
struct machine_keyboard {
    struct buffer typed; /* the machine removes what the guest has taken */
    bool ended;          /* nothing more will be added */
    uint16_t rows, columns;
};

enum { MACHINE_TYPE_AHEAD = 1 << 18 };

struct machine_inspection {
    enum abi_inspection_kind kind;
    uint32_t flags, pid;
    const char *const *arguments, *const *environment; /* each is NULL, or ends in NULL */
    struct machine_bytes toolbox;
    struct machine_bytes packages; /* the image for ABI_INSPECT_SHELL_WITH */

    /* Gets each reply but the last. The bytes are the guest's, and not to be trusted. Returning
     * false ends the inspection with that error. */
    bool (*reply)(void *context, enum abi_reply reply, uint64_t value, struct machine_bytes data,
                  struct error *err);
    /* For a shell, whose clock follows the host's while it is idle; otherwise NULL. Waits
     * for at most `ns`, and brings *keyboard up to date. It adds nothing once there are
     * MACHINE_TYPE_AHEAD bytes. */
    void (*wait)(void *context, uint64_t ns, struct machine_keyboard *keyboard);
    void *context;
};

/* Works at any position, the end included; the job must be set. *status is a shell's wait status.
 * If cancelled it fails with err->code ECANCELED. */
bool machine_inspect(struct machine *machine, const struct machine_inspection *inspection,
                     int *status, struct error *err);
