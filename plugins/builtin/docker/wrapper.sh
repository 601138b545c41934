# shellcheck shell=sh disable=SC2154,SC3013
# The wrapper runs the command, and then waits for the processes that still use the command's output.
# When the wrapper exits, Docker closes that output. In a new container, it also kills every process.
# The plugin sets the arguments to the command, and sets these variables first:
#   sidereal_wait   how many seconds to wait after a success
#   sidereal_grace  how many seconds to wait after a failure or a signal
# Other variables are set only after the command has ended, because its environment may have their names.

if ! command -v "$1" >/dev/null; then
	printf 'program "%s" not found from %s, with PATH=%s\n' "$1" "$PWD" "$PATH" >&2
	exit 127
fi
sidereal_stopping=
trap : HUP INT QUIT USR1 USR2
trap sidereal_stopping=1 TERM
# The shell's own message about a signal must not become the command's last line of output.
exec 9>&2 2>/dev/null
(exec "$@" 2>&9 9>&-)
status=$?

must_wait() {
	# In a new container that is being stopped, every process gets the grace period.
	if [ -n "$sidereal_stopping" ] && [ "$PPID" = 1 ] && kill -0 -1; then return; fi
	for file in /proc/[0-9]*/fd/[12]; do
		case $file in /proc/1/* | /proc/$$/*) continue ;; esac
		if [ "$file" -ef /proc/$$/fd/1 ] || [ "$file" -ef /proc/$$/fd/9 ]; then return; fi
	done
	return 1
}

PATH=$PATH:/usr/bin:/bin
limit=$sidereal_grace
if [ "$status" = 0 ]; then limit=$sidereal_wait; fi
read -r start </proc/uptime
while must_wait && read -r now </proc/uptime && [ $((${now%%.*} - ${start%%.*})) -le "$limit" ]; do
	sleep 0.1
done
exit "$status"
