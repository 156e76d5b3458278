/* Keeps hold of a file between a guest's first look at it and its first read, which may never come.
 * Storing it at once would cost too much, so a pin is the cheapest thing that will do: a copy that
 * the home has already, the bytes of a small file in memory, or a descriptor, which outlasts the
 * file's being replaced or removed. A change that gets past the pin is noticed. */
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

/* For a regular file. Returns false if it has changed since it was sighted. */
bool host_pin_hold(struct host_pins *pins, struct host_pin *pin, const char *path);

/* Stores some of the file as it was sighted. *refusal gets an errno for the guest, or 0. If those
 * bytes are no longer to be had, it fails with EAGAIN as the error's code. */
bool host_pin_store(struct host_pins *pins, struct host_pin *pin, const char *path,
                    struct host_range range, struct digest *digest, int *refusal,
                    struct error *err);
