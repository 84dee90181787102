#!/bin/sh
# Runs FerryMQ for the instance that holds this script. Try: start, status, stop, --help.
# It works from any directory, through a link, and after the instance has been moved.

# Change this if the program moves.
program='@PROGRAM@'

if [ ! -x "$program" ]; then
    printf 'error: the program %s is gone; correct its path in %s\n' "$program" "$0" >&2
    exit 5
fi
script=$(readlink -f -- "$0") || exit 4
exec "$program" --instance "${script%/*/*}/" "$@"
