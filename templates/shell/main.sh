#!/bin/sh
# Each field that `command` names arrives as one argument, and the output is the text that this prints.
set -eu
printf 'Hello, %s!' "$1"
