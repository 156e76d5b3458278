/* Structured attributes, written byte for byte as Nix writes them for a builder. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Append .attrs.json and .attrs.sh. `attributes` is an object. */
void attributes_as_json(struct buffer *out, json_t *attributes);
void attributes_as_shell(struct buffer *out, json_t *attributes);
