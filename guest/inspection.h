/* SPDX-License-Identifier: MIT */
/* The part of the ABI by which the monitor asks init about a frozen job. A machine serves one
 * request, and is then thrown away. */
#pragma once

#include "guest/abi.h"

enum abi_inspection_kind {
    ABI_INSPECT_THREADS,
    ABI_INSPECT_FILES, /* the arguments are paths */
    ABI_INSPECT_SHELL, /* the arguments are a command, or none for a shell */
    /* The same after two more: the store's directory in ABI_PACKAGES_IMAGE, and a start for PATH.
     */
    ABI_INSPECT_SHELL_WITH,
};

enum {
    ABI_FILES_GLOB = 1 << 0,      /* the paths are patterns, which need not match */
    ABI_FILES_CHILDREN = 1 << 1,  /* also what is in a directory */
    ABI_FILES_RECURSIVE = 1 << 2, /* and all that is below it */
    ABI_FILES_CONTENTS = 1 << 3,
    ABI_FILES_THROUGH_LINKS = 1 << 4, /* a link to a regular file stands for that file */
    ABI_SHELL_TERMINAL = 1 << 5,
    ABI_FILES_NO_FOLLOW = 1 << 6, /* not even a link that is asked for; any Nix run's init has it */
};

/* ABI_INPUT_REQUEST is this, then the arguments and additions to the environment, each ending in
 * a NUL. */
struct abi_inspection {
    __u32 kind, flags;
    __u32 pid; /* whose view to take, or 0 for the one that the command started with */
    __u32 argument_count, environment_count;
    __u32 strings_size;
};

enum abi_reply {
    /* An abi_thread, then its directory, a NUL, what it waits for, a NUL, and its command line. */
    ABI_REPLY_THREAD,
    /* An abi_file, then its path, a NUL, and a link's target. Names come in byte order. */
    ABI_REPLY_FILE,
    ABI_REPLY_DATA,    /* more of the last file, or of the shell's descriptor [1] */
    ABI_REPLY_WARNING, /* about something that was passed over */
    ABI_REPLY_FAILED,  /* why; this is the last */
    ABI_REPLY_DONE,    /* [1] the shell's wait status; this is the last */
};

struct abi_file {
    __u64 size; /* as stat() has it, which says nothing of a file that is `generated` */
    __u64 device, inode;
    __s64 modified_seconds;
    __u32 modified_ns;
    __u32 mode, uid, gid, links;
    __u32 major, minor; /* of a device file */
    __u32 generated;    /* it is in /proc, /sys or the like */
    __u32 depth;        /* 0 for one that was asked for */
    __u32 unused;
};

/* An answer reaches init through ioctl(), which keeps 31 bits. */
union abi_terminal {
    __u64 answer;
    struct {
        __u32 rows : 15, columns : 15;
        __u32 input_ended : 1; /* ABI_INPUT_TYPED will not grow */
    };
};
