# Read before the test command, and again by each shim. It makes the test runners that the command starts, however
# indirectly, load Fathom's reporters.

fathom_first=''
if [ -z "${FATHOM_ROOT-}" ]; then
	cd -P . || exit
	export FATHOM_ROOT="$PWD"
	# shellcheck disable=SC2034 # The ecosystems' scripts read it.
	fathom_first=1
	for fathom_shim in "$FATHOM_SUPPORT"/shims/*; do
		if command -v "${fathom_shim##*/}" >/dev/null; then
			PATH="$fathom_shim:$PATH"
		fi
	done
fi

for fathom_env in "$FATHOM_SUPPORT"/*/env.sh; do
	# shellcheck source=/dev/null
	. "$fathom_env"
done
