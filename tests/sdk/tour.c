/* Makes every call of the SDK, the last from a child that has closed all its descriptors. */
#include "sdk/c/rewind.h"

#include <sys/wait.h>

enum { DESCRIPTORS = 16 };

int main(void) {
    REWIND_TEST_BEGIN("tour");
    REWIND_ALWAYS(1, "holds");
    REWIND_SOMETIMES(1, "seen");
    REWIND_SOMETIMES(0, "unseen");
    REWIND_POINT("middle");
    errno = EDOM;
    REWIND_ALWAYS(0, "br\303\266ken");
    REWIND_TEST_END("tour", 0);
    if (errno != EDOM)
        return 1;
    if (fork() == 0) {
        for (int fd = 0; fd < DESCRIPTORS; fd++)
            close(fd);
        REWIND_UNREACHABLE("elsewhere");
    }
    wait(NULL);
    return 0;
}
