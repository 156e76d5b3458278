/* Stores a machine's state in a keyframe, loads a keyframe into a machine, and compares the two. */
#pragma once

#include "run/difference.h"
#include "store/keyframes.h"

/* Fills in the keyframe's state from what machine_save_state() gave, which it pads. The pages are
 * stored unless `pages` is NULL. */
bool keyframe_put_state(struct keyframe *keyframe, struct buffer *state, struct page_store *pages,
                        struct error *err);

/* Stores the pages with these numbers, which rise, as those written in the keyframe's span. */
bool keyframe_put_written(struct keyframe *keyframe, const uint64_t *numbers, size_t count,
                          struct page_store *pages, struct error *err);
/* Whether any of these pages, in any order, is among them. */
bool keyframe_wrote_any(const struct keyframe *keyframe, const uint64_t *numbers, size_t count,
                        struct page_store *pages, bool *out, struct error *err);

/* With `lazy`, pages are only checked now, and unpacked when the guest first uses them, so `pages`
 * must outlive the machine. After a failure the machine is fit only to be destroyed. */
bool keyframe_load(const struct keyframe *keyframe, struct page_store *pages,
                   struct machine *machine, bool lazy, struct error *err);

/* Sets *out if the machine is not as the keyframe has it. Only then are stored pages read. */
bool keyframe_compare(const struct keyframe *keyframe, struct page_store *pages,
                      struct machine *machine, struct difference *out, struct error *err);
