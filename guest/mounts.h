/* How init attaches each image after the first. The kernel has no part in it. */
#pragma once

#include "guest/abi.h"

enum {
    ABI_MOUNT_FILE = 1 << 0,      /* only the image's ABI_MOUNTED_FILE is attached */
    ABI_MOUNT_READ_ONLY = 1 << 1, /* the guest cannot write to it either */
};

#define ABI_MOUNTED_FILE "file"

/* Where an image's two bits are in the flags of struct abi_job, whose upper half they share. */
#define ABI_MOUNT_SHIFT(image) (16 + 2 * (image))

_Static_assert(ABI_MOUNT_SHIFT(ABI_MAX_IMAGES) <= 32, "every image has its bits");
