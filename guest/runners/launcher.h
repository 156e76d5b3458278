/* The launcher: init's program in its second role, which the kernel starts in place of each program
 * of a command whose tests are to be reported. See guest/tests.h. */
#pragma once

#include <stdbool.h>

/* For init: writes the agents' files into ABI_AGENTS_FOLDER. On failure it sets errno. */
bool launcher_install_agents(void);

bool launcher_is_this_process(void);
_Noreturn void launcher_main(int count, char **arguments);
