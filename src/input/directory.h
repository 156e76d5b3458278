/* Adds a directory of the host to a tree of files. */
#pragma once

#include "input/scan.h"
#include "input/tree.h"

/* Adds what `scan` listed. The contents of regular files are not read yet. */
bool directory_add(struct tree *tree, const struct scan *scan, struct error *err);
