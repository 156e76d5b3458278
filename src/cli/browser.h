/* Showing a page on the user's desktop. */
#pragma once

#include "base/error.h"

bool browser_is_at_hand(void);

/* Other users can read a command line, so the browser is given a private file that leads on to the
 * address. The caller removes *leaflet, if it is set, and frees it. */
bool browser_show(const char *address, char **leaflet, struct error *err);
