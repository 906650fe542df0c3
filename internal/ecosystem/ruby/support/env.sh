# Has RSpec load the reporter.

[ -n "${fathom_first-}" ] || return 0

export SPEC_OPTS="--require '$FATHOM_SUPPORT/ruby/fathom.rb' ${SPEC_OPTS-}"
# Bundler's note of where it put the gems is in a folder that git ignores.
if [ -d vendor/bundle/ruby ] && [ ! -e .bundle/config ]; then
	export BUNDLE_PATH="${BUNDLE_PATH:-$PWD/vendor/bundle}"
fi
