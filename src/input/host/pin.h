/* Preserves a host file's contents from when the guest first sees the file until it first reads it,
 * which may never happen. Storing every file at once would cost too much, so a pin is the cheapest
 * of these that will do: a copy that the home already has, the bytes of a small file in memory, or
 * an open descriptor, which survives if the file is replaced or removed. If the contents change all
 * the same, that is detected. */
#pragma once

#include "input/host/contents.h"
#include "input/host/disk.h"

struct host_pin {
    bool is_there; /* the host has it, and may be asked about what is in it */
    struct file_version version;
    bool has_own_date; /* as in host_stat */
    bool has_settled;  /* any further change would give it another version */
    uint8_t *bytes;    /* or NULL */
    int fd;            /* or -1 */
};

/* What all the pins of a view hold together. */
struct host_pins {
    struct contents_writer writer;
    uint64_t bytes, descriptors;
};

/* The caller releases the result with host_pin_free(), which accepts NULL. */
struct host_pin *host_pin_create(const struct host_stat *found);
void host_pin_free(struct host_pin *pin);

/* For a regular file. Returns false if it has changed since it was first seen. */
bool host_pin_hold(struct host_pins *pins, struct host_pin *pin, const char *path);

/* Stores some of the file as it was first seen. *refusal gets an errno for the guest, or 0. If
 * those bytes are no longer to be had, it fails with EAGAIN as the error's code. */
bool host_pin_store(struct host_pins *pins, struct host_pin *pin, const char *path,
                    struct host_range range, struct digest *digest, int *refusal,
                    struct error *err);
