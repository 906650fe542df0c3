# Usage: cmake.sh cmake ARGUMENT...
# Runs cmake, and leaves its output in a report if it fails to configure or to build.

shift
case ${FATHOM_CTEST-},${1-} in
1,* | *,-E | *,-P | *,--version | *,--help*) exec cmake "$@" ;;
esac

output=$(mktemp) || exit
cmake "$@" >"$output" 2>&1
status=$?
# A project that cannot download GoogleTest gets the sources that Debian's and Ubuntu's packages install.
if [ "$status" != 0 ] && [ "${1-}" != --build ] && [ -d /usr/src/googletest ] && grep -q googletest-populate "$output"; then
	cmake "$@" -DFETCHCONTENT_SOURCE_DIR_GOOGLETEST=/usr/src/googletest >"$output" 2>&1
	status=$?
fi
cat "$output"
if [ "$status" != 0 ]; then
	tail -n 400 "$output" >"$(mktemp "$FATHOM_REPORTS/fathom-cmake.XXXXXX")"
fi
exit "$status"
