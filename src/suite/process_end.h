/* Gives each group of a baseline run its test for what happens outside its real tests, and judges
 * that by how the group's process ended. */
#pragma once

#include "suite/catalog.h"

/* For the groups from `first` on, which are those of a run that has ended with `outcome`. */
void process_end_judge(struct test_catalog *catalog, size_t first, struct outcome outcome);
/* Whether a process of the group fails by ending so after its tests. */
bool process_end_fails(const struct test_group *group, struct outcome ending, bool has_failed_test);
