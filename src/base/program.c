#include "base/program.h"

#include "base/memory.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/auxv.h>

char *program_bundle_starter(void) {
    /* The kernel gives the loader's address only if it loaded it for another program. */
    AUTO_FREE char *loader = getauxval(AT_BASE) ? NULL : realpath("/proc/self/exe", NULL);
    return loader ? memory_format("%s/start", dirname(loader)) : NULL;
}
