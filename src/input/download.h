/* Fetching an http or https URL. libcurl and all that it links take longer to load than a short run
 * lasts, so it is loaded only here. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef bool download_sink(void *context, const void *data, size_t size, struct error *err);

/* Follows redirects, but never to another kind of URL or from https to http. If the server
 * has no such file, the error's code is ENOENT. */
bool download(const char *url, download_sink *sink, void *context, struct error *err);
