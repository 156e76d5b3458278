/* Nix gives a builder no PATH: stdenv sets up the environment that people think of as the build's,
 * and before each phase writes it down, as a shell's `export` prints it. */
#pragma once

/* Adds the variables that stdenv has last noted to our own, and goes to their PWD. */
void builder_recall_variables(void);
