# shellcheck shell=sh
# The helper shell reads these functions from its standard input, and then calls of them.
# It runs in the job's container, as the job's user. The plugin sets these variables first:
#   id      the attempt's id, which is in the environment of the command's processes
#   prefix  the start of the folder names of this job's attempts
#   dir     the attempt's folder, if it has one yet
# The folder exists for as long as the attempt may have processes.

PATH=$PATH:/usr/bin:/bin
export LC_ALL=C
exec 2>/dev/null
found=

missing_tools() {
	for tool in cat grep mkdir rm sleep; do
		command -v "$tool" >/dev/null || printf '%s ' "$tool"
	done
}

# create_folder STATE prints the folder's path, or nothing if no place is writable.
create_folder() {
	for parent in /dev/shm /tmp /var/tmp; do
		dir=$parent/$prefix$id
		if mkdir -m 700 "$dir" && printf '%s' "$1" >"$dir/state.json"; then
			printf '%s' "$dir"
			return
		fi
		rm -rf "$dir"
	done
	dir=
}

# list_folders prints the folders of the job's attempts. Another user could have forged a folder.
list_folders() {
	for folder in /dev/shm/"$prefix"* /tmp/"$prefix"* /var/tmp/"$prefix"*; do
		if [ -d "$folder" ] && [ ! -L "$folder" ] && [ -O "$folder" ]; then echo "$folder"; fi
	done
}

# read_file NAME prints the kind of a file in the attempt's folder, and then its content.
read_file() {
	if [ -f "$dir/$1" ] && [ -r "$dir/$1" ]; then
		echo file
		cat "$dir/$1"
	elif [ -e "$dir/$1" ]; then
		echo other
	else
		echo missing
	fi
}

# read_stat FILE reads a process's line in the format of /proc/PID/stat.
read_stat() {
	read -r line <"$1" || return
	pid=${line%% *}
	# shellcheck disable=SC2086
	set -- ${line##*) }
	state=$1 parent=$2 session=$4 started=${20}
}

# scan sets found to the attempt's processes. Those are the processes that have its id in their
# environment or that were found before, the command's session, and all their descendants.
scan() {
	known=" $found "
	if [ -n "$dir" ] && read_stat "$dir/command"; then
		leader=$pid leader_started=$started
		# Another start time means that the pid has been reused.
		if ! read_stat "/proc/$leader/stat" || [ "$started" = "$leader_started" ]; then known="$known$leader "; fi
	fi
	for file in $(grep -l "SIDEREAL_COMMAND_ID=$id" /proc/[0-9]*/environ </dev/null); do
		file=${file#/proc/}
		known="$known${file%/environ} "
	done
	table=
	for file in /proc/[0-9]*/stat; do
		if read_stat "$file" && [ "$state" != Z ]; then table="$table $pid:$parent:$session"; fi
	done
	previous=none found=
	while [ "$found" != "$previous" ]; do
		previous=$found found=
		for row in $table; do
			pid=${row%%:*} session=${row##*:} parent=${row#*:}
			parent=${parent%:*}
			case "$known$previous " in
			*" $pid "* | *" $parent "* | *" $session "*) found="$found $pid" ;;
			esac
		done
	done
}

# list_processes prints the name and pid of each of the attempt's processes.
list_processes() {
	scan
	for pid in $found; do
		if read -r name <"/proc/$pid/comm"; then echo "$name (pid $pid)"; fi
	done
}

# prevent_start stops a command that Docker has yet to start. See wrapperSetup.
prevent_start() {
	if [ -n "$dir" ]; then mkdir "$dir/stopped"; fi
}

# terminate stops the processes first. Otherwise a script could see its child exit before it
# gets the signal itself, and go on to its next command.
terminate() {
	prevent_start
	scan
	for signal in STOP TERM CONT; do
		# shellcheck disable=SC2086
		kill -"$signal" $found
	done
}

# kill_all returns when none of the attempt's processes is left.
kill_all() {
	prevent_start
	delay=0
	while scan && [ -n "$found" ]; do
		# shellcheck disable=SC2086
		kill -KILL $found
		sleep "$delay" || sleep 1
		case $delay in 0) delay=0.1 ;; *) delay=1 ;; esac
	done
}

remove_folder() {
	if [ -n "$dir" ]; then rm -rf "$dir"; fi
}

# end_leftover ID FOLDER ends another attempt.
end_leftover() (
	id=$1 dir=$2 found=
	kill_all
	remove_folder
)

# Standard input closes when the plugin dies. The shell then exits, and ends the attempt.
watch_plugin() {
	trap '' HUP INT TERM PIPE
	trap 'kill_all; remove_folder' EXIT
}

# finish lets any processes that are left keep running.
finish() {
	trap - EXIT
	remove_folder
}
