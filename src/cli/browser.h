/* Showing a page on the user's desktop. */
#pragma once

#include "base/error.h"

bool browser_is_at_hand(void);

/* The address goes on a command line, which other users can read. */
bool browser_show(const char *address, struct error *err);
