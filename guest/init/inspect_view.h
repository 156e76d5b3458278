/* Takes on a process's root, directory, environment, user and namespaces. */
#pragma once

#include "inspection.h"

struct view {
    struct user user;
    char **environment;
    int user_namespace; /* a descriptor, or -1 if it is init's */
    /* The job's directory if it could not be entered, so that init is in / instead. */
    const char *lost_directory;
};

/* Takes init to the root, directory and namespaces that the request asks for, and returns what is
 * left for a child to take on. */
struct view view_enter(const struct inspection *inspection);
void view_become(const struct view *view);
