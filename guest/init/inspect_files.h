/* Sends files, and what is known of them, in an order that depends on their names alone. */
#pragma once

#include "inspect_view.h"

void inspect_files(const struct inspection *inspection, const struct view *view);
