# Puts sitecustomize.py, which loads the reporters, first on Python's path.

case "${PYTHONPATH-}" in
"$FATHOM_SUPPORT/python"*) ;;
*) export PYTHONPATH="$FATHOM_SUPPORT/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac

[ -n "${fathom_first-}" ] || return 0

# `uv run` takes the environment as it is. Installing is for the setup command.
export UV_NO_SYNC="${UV_NO_SYNC-1}" UV_OFFLINE="${UV_OFFLINE-1}"
if [ -n "${VIRTUAL_ENV-}" ] && [ ! -e .venv ]; then
	export UV_PROJECT_ENVIRONMENT="${UV_PROJECT_ENVIRONMENT-$VIRTUAL_ENV}"
fi
