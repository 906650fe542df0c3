# Has every Node process load preload.cjs.

case "${NODE_OPTIONS-}" in
*"$FATHOM_SUPPORT/node/"*) ;;
*) export NODE_OPTIONS="--require \"$FATHOM_SUPPORT/node/preload.cjs\" ${NODE_OPTIONS-}" ;;
esac
