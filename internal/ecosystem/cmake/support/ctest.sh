# Usage: ctest.sh ctest ARGUMENT...
# Runs the selected tests to the end, with all that they print in a report.

shift
[ -z "${FATHOM_CTEST-}" ] || exec ctest "$@"
for word; do
	shift
	case $word in
	--stop-on-failure | --output-on-failure | --progress | -Q | --quiet) ;;
	*) set -- "$@" "$word" ;;
	esac
done
for word; do
	case $word in
	-N | --show-only* | --version | --help*) exec ctest "$@" ;;
	esac
done
export FATHOM_CTEST=1 GTEST_FAIL_FAST=0 GTEST_BRIEF=0 GTEST_COLOR=no
unset CTEST_OUTPUT_ON_FAILURE CTEST_PROGRESS_OUTPUT

support=$FATHOM_SUPPORT/cmake
report=$(mktemp "$FATHOM_REPORTS/fathom-ctest.XXXXXX") || exit
(
	cd "$FATHOM_ROOT" || exit
	find . \( -name _deps -o -name .git \) -prune -o -type f \( -name '*.c[cp]*' -o -name '*.cxx' -o -name '*.h' -o -name '*.h[hpx]*' \) \
		-exec awk -f "$support/cases.awk" {} + | sort
) >"$report.cases"

if [ -f "$FATHOM_SUPPORT/only" ] || [ -s "$support/skip" ]; then
	selection=$(ctest "$@" --show-only --verbose | awk -v cases="$report.cases" -f "$support/select.awk")
	numbers=${selection%% *}
	[ -n "$numbers" ] || exit 0
	export GTEST_FILTER="${GTEST_FILTER:-${selection#* }}"
	set -- "$@" --tests-information "0,0,0$numbers"
fi

ctest "$@" --verbose >"$report" 2>&1
status=$?
grep -Ev '^([0-9]+: |test [0-9]+$| +Start +[0-9]+: |$)' "$report"
exit "$status"
