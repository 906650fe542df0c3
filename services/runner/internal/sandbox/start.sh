# The first program inside a sandbox. Its arguments are the folder to start in, a folder for logs, the command, and
# then each service's name, command and probe. Descriptor 3 tells the runner how far it came.
cd "$1" || exit 1
echo inside >&3
fathom_logs=$2 fathom_command=$3
shift 3

give_up() {
	echo "The service $1 $2. Its last output:"
	tail -n 50 "$fathom_log"
	tail -n 10 "$fathom_log.probe"
	exit 1
}

while [ $# -gt 0 ]; do
	fathom_log=$fathom_logs/fathom-service-$(($# / 3)).log
	: >"$fathom_log.probe"
	# A command that exits 0 may have left a daemon behind, so only a failure ends the wait.
	{ /bin/sh -c "$2" || : >"$fathom_log.failed"; } >"$fathom_log" 2>&1 3>&- &
	fathom_deadline=$(($(date +%s) + 120))
	until /bin/sh -c "$3" >"$fathom_log.probe" 2>&1 3>&-; do
		[ -e "$fathom_log.failed" ] && give_up "$1" "failed"
		[ "$(date +%s)" -gt "$fathom_deadline" ] && give_up "$1" "was not ready after two minutes"
		sleep 0.1
	done
	shift 3
done

echo ready >&3
exec /bin/sh -c "$fathom_command" 3>&-
