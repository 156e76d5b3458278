/* How this program can be started again. */
#pragma once

/* In a folder made by scripts/bundle, /proc/self/exe is only the dynamic loader, and this gives the
 * path of the script that starts Rewind. Otherwise it gives NULL. The caller frees it. */
char *program_bundle_starter(void);
