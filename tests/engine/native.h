/* Runs scenes on the real CPU, in this process. Nothing confines them: a scene must not touch an
 * address outside the window, nor make a system call. */
#pragma once

#include "tests/engine/scene.h"

/* Call this in each test, after its first board_open(). */
void native_prepare(void);

/* The only FS base that a native scene can have. */
uint64_t native_fs_base(void);

/* Whether this host has the extension, if any, that the form belongs to. False for all of them
 * before native_prepare(). */
bool native_has(const struct form *form);

/* The counts are left at 0. Of a page fault's error code, only the bit for a write is kept. */
void native_run(const struct scene *scene, struct ending *out);

enum { ERROR_WRITE = 2 };
