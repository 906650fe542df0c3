#!/bin/sh
# Stands on PATH before the program of the same name, to put back the variables that a script has overwritten.

# shellcheck source-path=SCRIPTDIR
. "$FATHOM_SUPPORT/env.sh"
program=${0##*/}

# A version manager's own shim searches PATH again, and must not find this one.
rest=":$PATH:"
while [ "${rest#*":${0%/*}:"}" != "$rest" ]; do
	rest="${rest%%":${0%/*}:"*}:${rest#*":${0%/*}:"}"
done
rest=${rest#:}
PATH=${rest%:}

if [ -f "$FATHOM_SUPPORT/wrappers/$program" ]; then
	exec sh "$FATHOM_SUPPORT/wrappers/$program" "$program" "$@"
fi
exec "$program" "$@"
