# shellcheck shell=bash
# Starts and ends the stack's processes. Each leads its own process group, and is known by the id in STACK_DIR/NAME.pid.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
dir=${STACK_DIR:-$root/.cache/stack}
# shellcheck disable=SC2034 # The scripts that source this one use it.
port=${STACK_PORT:-7420}
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)

die() {
	echo "stack: $*" >&2
	exit 1
}

failed() {
	tail -n 20 "$dir/$1.log" >&2
	die "$1 $2; its log is $dir/$1.log"
}

listens() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

vacant() { ! listens "$2" || die "port $2, which $1 needs, is taken; stop what listens there, or set STACK_PORT"; }

# The start time tells a process from a later one with the same id. A zombie has ended.
birth() { ps -o stat=,lstart= -p "$1" | awk '$1 !~ /^Z/ { $1 = ""; print }'; }

launch() {
	local name=$1
	shift
	set -m
	"$@" </dev/null >"$dir/$name.log" 2>&1 &
	set +m
	disown
	printf '%s\n%s\n' "$!" "$(birth "$!")" >"$dir/$name.pid"
}

pid() { head -n 1 "$dir/$1.pid"; }

running() {
	[ -f "$dir/$1.pid" ] || return 1
	local born
	born=$(birth "$(pid "$1")")
	[ -n "$born" ] && [ "$born" = "$(tail -n 1 "$dir/$1.pid")" ]
}

# await NAME COMMAND... waits until the command succeeds.
await() {
	local name=$1 deadline=$((SECONDS + 300))
	shift
	until "$@" >/dev/null 2>&1; do
		running "$name" || failed "$name" "has ended"
		[ "$SECONDS" -lt "$deadline" ] || failed "$name" "is not ready after five minutes"
		sleep 0.2
	done
}

# end SIGNAL NAME... waits for the processes to go, and kills those that take over 30 seconds.
end() {
	local signal=$1 name deadline=$((SECONDS + 30))
	shift
	for name in "$@"; do
		! running "$name" || kill -s "$signal" -- "-$(pid "$name")"
	done
	for name in "$@"; do
		while running "$name"; do
			[ "$SECONDS" -lt "$deadline" ] || kill -s KILL -- "-$(pid "$name")"
			sleep 0.1
		done
		rm -f "$dir/$name.pid"
	done
}
