# Has RSpec load its reporter, and every Ruby process preload.rb.

[ -n "${fathom_first-}" ] || return 0

export SPEC_OPTS="--require '$FATHOM_SUPPORT/ruby/rspec.rb' ${SPEC_OPTS-}"
# RUBYOPT has no quotes.
case $FATHOM_SUPPORT in
*" "*) export RUBYLIB="$FATHOM_SUPPORT${RUBYLIB:+:$RUBYLIB}" RUBYOPT="-rruby/preload ${RUBYOPT-}" ;;
*) export RUBYOPT="-r$FATHOM_SUPPORT/ruby/preload.rb ${RUBYOPT-}" ;;
esac
# Bundler's note of where it put the gems is in a folder that git ignores.
if [ -d vendor/bundle/ruby ] && [ ! -e .bundle/config ]; then
	export BUNDLE_PATH="${BUNDLE_PATH:-$PWD/vendor/bundle}"
fi
