# Puts sitecustomize.py, which loads the reporters, first on Python's path.

case "${PYTHONPATH-}" in
"$FATHOM_SUPPORT/python"*) ;;
*) export PYTHONPATH="$FATHOM_SUPPORT/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
