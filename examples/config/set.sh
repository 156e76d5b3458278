#!/bin/sh
# Changes one setting.
#
# Usage: set.sh FILE NAME VALUE
set -eu

settings=$(sed "s/^$2=.*/$2=$3/" "$1")
printf '%s\n' "$settings" >"$1"
