/* The server's state for one open page of the app: it handles the page's requests, runs their
 * operations, and queues the frames to send back. server.c does the networking, and
 * docs/internals/app.md has the protocol. */
#pragma once

#include "serve/operation.h"

#include <poll.h>

enum { TAB_MAX_REQUEST = 2 << 20, TAB_MAX_OPERATIONS = 64 };

struct tab;

struct tab *tab_create(const struct store *store);
/* Stops its operations. It stays until tab_is_over(), so that they are waited for. */
void tab_abandon(struct tab *tab);
bool tab_is_over(const struct tab *tab);
/* Waits for any operations that are left. */
void tab_destroy(struct tab *tab);

void tab_take_request(struct tab *tab, const uint8_t *text, size_t size);
/* Adds to the file that the next `import` without operands reads. */
void tab_take_upload(struct tab *tab, const uint8_t *data, size_t size);

/* Appends a struct pollfd for each operation that may be read. Returns whether any is about to end.
 */
bool tab_list_descriptors(const struct tab *tab, struct buffer *out);
/* Reads what operations have written, without waiting. */
void tab_pump(struct tab *tab);

bool tab_has_frame(const struct tab *tab);
/* Moves the oldest to the end of *out. */
void tab_take_frame(struct tab *tab, struct buffer *out);
