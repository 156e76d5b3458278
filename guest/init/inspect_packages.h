/* For `rewind shell --with`: adds the store paths in an image to the view that init has entered. */
#pragma once

#include "inspect_view.h"

/* Takes ABI_INSPECT_SHELL_WITH's own arguments off the front. */
void inspect_add_packages(struct inspection *inspection, struct view *view);
