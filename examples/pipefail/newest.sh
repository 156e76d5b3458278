#!/bin/bash
# Prints the newest of the versions that it is given.
set -euo pipefail

mapfile -t sorted < <(printf '%s\n' "$@" | sort --version-sort --reverse)
newest=$(printf '%s\n' "${sorted[@]}" | head -n 1)
echo "$newest"
