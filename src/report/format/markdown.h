/* Puts text into Markdown so that it stays text. */
#pragma once

#include "base/buffer.h"

void markdown_add_block(struct buffer *out, const char *text);
/* For a cell of a table. */
void markdown_add_cell(struct buffer *out, const char *text);
