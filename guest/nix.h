/* SPDX-License-Identifier: MIT */
/* The part of the ABI for a job that is a Nix builder, which the kernel knows nothing of. */
#pragma once

#include "guest/abi.h"

/* A flag of the job. Its root is laid out as Nix's sandbox, and init does the rest of what Nix
 * would: it starts the builder, reads its log, and hashes what it made. */
enum { ABI_JOB_NIX = 1 << 12 };

/* In the root until init has read it: each output's name and path, each ending in a NUL. */
#define ABI_NIX_OUTPUTS "/.outputs"
/* Likewise, and empty. Each is there if the builder is to be refused that family of calls. */
#define ABI_NIX_NO_GETXATTR "/.no-getxattr"
#define ABI_NIX_NO_LISTXATTR "/.no-listxattr"
#define ABI_NIX_BUILD_TOP "/build"
#define ABI_NIX_LOG_PREFIX "@nix "

/* [3] of an ABI_CALL_MARK from init. The rest is as in the event of that name. */
enum abi_mark { ABI_MARK_PLAIN, ABI_MARK_PHASE, ABI_MARK_BUILT };

/* In ABI_INSPECT_SHELL_WITH, this image has store paths to add to the view. */
enum { ABI_PACKAGES_IMAGE = ABI_MAX_IMAGES - 1 };
