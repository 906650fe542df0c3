# Usage: cargo.sh cargo ARGUMENT...
# Runs cargo. "cargo test" runs to the end, on the selected tests where it can, with its output in a report.
# shellcheck disable=SC2086 # Lists are split on purpose: at line ends only, and with globbing off.

shift

# The link leads to the user's packages, which a job has in place of a network.
[ ! -L "$HOME/.cargo/registry" ] || export CARGO_NET_OFFLINE=true

subcommand='' previous=''
for word; do
	case $previous,$word in
	*,--no-run | *,--list | *,-h | *,--help) exec cargo "$@" ;;
	--config,* | --color,* | -Z,* | *,[+-]*) ;;
	*) subcommand=${subcommand:-$word} ;;
	esac
	previous=$word
done
if [ -n "${FATHOM_NESTED-}" ] || { [ "$subcommand" != test ] && [ "$subcommand" != t ]; }; then
	exec cargo "$@"
fi
export FATHOM_NESTED=1 RUST_TEST_NOCAPTURE=0 CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false

set -f
IFS='
'

# Split the arguments into cargo's and the harness's, without those that change the form of the output.
own='' harness='' manifest='' dashes='' targeted='' exact=--exact previous='' threads=${RUST_TEST_THREADS-}
for word; do
	case $previous,$word in
	--test-threads,* | *,--test-threads=*) threads=${word#*=} ;;
	--color,* | --format,* | --message-format,*) ;;
	*,--color* | *,--format* | *,--message-format* | *,--test-threads* | *,-q | *,--quiet | *,-v | *,-vv | *,--verbose) ;;
	*,--nocapture | *,--no-capture | *,--show-output | *,--no-fail-fast | *,--fail-fast) ;;
	*,--) dashes=1 ;;
	*)
		if [ -n "$dashes" ]; then harness=$harness$IFS$word; else own=$own$IFS$word; fi
		case $previous,$word in
		--manifest-path,*) manifest=--manifest-path=$word ;;
		*,--manifest-path=*) manifest=$word ;;
		*,--lib | *,--doc | *,--all-targets | *,--bin* | *,--test* | *,--example* | *,--bench*) targeted=1 ;;
		*,--exact | *,--skip*) exact='' ;;
		-[pFjZ],* | --package,* | --features,* | --exclude,* | --jobs,* | --profile,* | --target*,* | --config,* | --test,* | --bin,*) ;;
		*,[+-]* | *,"$subcommand") ;;
		*) exact='' ;; # A filter, which must go on matching parts of names.
		esac
		;;
	esac
	previous=$word
done
rust=$FATHOM_SUPPORT/rust
skips=''
if [ -f "$rust/skip" ]; then
	skips=$exact$IFS$(sed -n 's/^./--skip=&/p' "$rust/skip")
fi
# With one thread a test's name is printed before it runs, which tells the one that ends the process or hangs.
if [ -f "$rust/skip" ] || [ -f "$rust/tests" ]; then
	threads=1
fi

workspace=$(cargo locate-project --workspace --message-format plain $manifest 2>/dev/null)

# Usage: attempt THREADS TARGETS FILTERS
attempt() {
	[ "$1" = 1 ] || echo several >"$report.threads"
	env ${1:+RUST_TEST_THREADS=$1} cargo $own $2 --no-fail-fast --message-format=json-render-diagnostics -- $harness $3 >"$report" 2>&1
}

# Usage: run TARGETS FILTERS
run() {
	report=$(mktemp "$FATHOM_REPORTS/fathom-cargo.XXXXXX") || exit
	echo "${workspace%Cargo.toml}" >"$report.files"
	find "$FATHOM_ROOT" \( -name target -o -name node_modules \) -prune -o -name '*.rs' -print >>"$report.files"
	attempt "$threads" "$1" "$2"
	ended=$?
	if [ -n "$1" ] && ! grep -q '^{"reason":"build-finished"' "$report"; then
		set -- '' "$2" # The command's packages or features have no such target.
		attempt "$threads" "$1" "$2"
		ended=$?
	fi
	if [ "$threads" != 1 ] && ! awk -f "$rust/legible.awk" "$report"; then
		rm "$report.threads"
		attempt 1 "$1" "$2"
		ended=$?
	fi
	grep -v '^{"reason":' "$report"
	[ "$ended" = 0 ] || status=$ended
}

# Prints the flags of the targets that hold the selected tests, or "all".
select_targets() {
	metadata=$(cargo metadata --no-deps --format-version 1 $manifest 2>/dev/null) || echo all
	printf '%s\n' "$metadata" | grep -o '{"kind":\[[^}]*}' | awk -f "$rust/targets.awk" | sort -u
}

status=0 targets=all
if [ -f "$FATHOM_SUPPORT/only" ]; then
	targets=$(select_targets)
fi
[ -n "$targets" ] || exit 0

names=$skips examples=$skips
if [ -n "$exact" ] && [ -f "$rust/tests" ]; then
	names=${skips:---exact}$IFS$(sed -n '/(doctest)$/!s/^[^	]*	//p' "$rust/tests")
	# An example's name holds its line, which moves, so it is matched by its item or its file.
	examples=$(sed -n 's/^[^	]*	\(.*\) (doctest)$/\1/p; s/^\(.*\/\)*\([^	]*\)	(doctest)$/\2/p' "$rust/tests")
fi
if [ -n "$targeted" ] || printf '%s\n' "$targets" | grep -qx all; then
	# One filter cannot match both whole names and parts of names.
	! grep -qs '(doctest)$' "$rust/tests" || names=$skips
	run '' "$names"
	exit "$status"
fi
programs=$(printf '%s\n' "$targets" | grep -vx -e --doc)
[ -z "$programs" ] || run "$programs" "$names"
[ "$programs" = "$targets" ] || run --doc "$examples"
exit "$status"
