# Usage: wrapper.sh [SHELL] WRAPPER ARGUMENT...
# Runs mvnw or gradlew. If that cannot start, as when it must download its distribution, the installed program runs.

shell=''
case ${1##*/} in
sh | bash)
	shell=$1
	shift
	;;
esac
wrapper=$1
shift
program=${wrapper##*/}
program=${program%w}

if command -v "$program" >/dev/null && ! ${shell:+"$shell"} "$wrapper" --version >/dev/null 2>&1 </dev/null; then
	echo "$wrapper cannot start, so Fathom runs the installed $program." >&2
	exec "$program" "$@"
fi
exec ${shell:+"$shell"} "$wrapper" "$@"
