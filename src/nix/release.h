/* Detects the behaviours that differ between releases of Nix and that a builder can observe. */
#pragma once

#include <stdbool.h>

/* A zeroed one stands for an early release. */
struct nix_release {
    bool says_valid; /* of each path in a structured exportReferencesGraph */
    bool refuses_getxattr, refuses_listxattr;
};

/* From the first line of `nix-store --version`, of Nix, Determinate Nix or Lix. */
struct nix_release nix_release_parse(const char *line);

/* The system calls that are refused to this process, which is itself in Nix's sandbox. */
struct nix_release nix_release_around_us(void);
