# Has CMake build on every core.

[ -n "${fathom_first-}" ] || return 0

export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || echo 2)}"
