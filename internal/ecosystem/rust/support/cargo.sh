# Usage: cargo.sh cargo ARGUMENT...
# Runs cargo. "cargo test" runs to the end, on the selected files where it can, with its output in a report.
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
# With one thread a test's name is printed before it runs, which tells the one that ends the process.
export FATHOM_NESTED=1 RUST_TEST_THREADS=1 RUST_TEST_NOCAPTURE=0 CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false

set -f
IFS='
'

# Split the arguments into cargo's and the harness's, without those that change the form of the output.
own='' harness='' manifest='' dashes='' targeted='' exact=--exact previous=''
for word; do
	case $previous,$word in
	--color,* | --format,* | --message-format,* | --test-threads,*) ;;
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
if [ -f "$FATHOM_SUPPORT/cargo-skip" ]; then
	harness=$harness$IFS$exact$IFS$(sed 's/^/--skip=/' "$FATHOM_SUPPORT/cargo-skip")
fi

# Only an integration test is a program of its own.
targets=''
if [ -z "$targeted" ] && [ -f "$FATHOM_SUPPORT/only" ] && ! grep -Eqv '(^|/)tests/[^/]+\.rs$' "$FATHOM_SUPPORT/only"; then
	targets=$(sed 's|.*/||; s|\(.*\)\.rs$|--test=\1|' "$FATHOM_SUPPORT/only")
fi

report=$(mktemp "$FATHOM_REPORTS/fathom-cargo.XXXXXX") || exit
workspace=$(cargo locate-project --workspace --message-format plain $manifest 2>/dev/null)
echo "${workspace%Cargo.toml}" >"$report.files"
find "$FATHOM_ROOT" \( -name target -o -name node_modules \) -prune -o -name '*.rs' -print >>"$report.files"
run() { cargo $own "$@" --no-fail-fast --message-format=json-render-diagnostics -- $harness >"$report" 2>&1; }
run $targets
status=$?
if [ -n "$targets" ] && ! grep -q '^{"reason":"build-finished"' "$report"; then
	run # One of the files is no test target of that name.
	status=$?
fi
grep -v '^{"reason":' "$report"
exit "$status"
