#!/usr/bin/env bash
# Copy a file, and add a suffix to its name.
set -euo pipefail
source "$(dirname "$0")/lib/say.sh"
SUFFIX=.bak
if [ "$1" = --suffix ]; then SUFFIX=$2; shift 2; fi
cp -- "$1" "$1$SUFFIX"
say "copied $1"
