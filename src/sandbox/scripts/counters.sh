# shellcheck shell=sh
# Prints the kernel's counts for this container, as NAME VALUE lines. It starts no process, since none may be left.
exec 2>/dev/null
cd /sys/fs/cgroup || :

# The second of each pair is cgroup v1's.
for file in pids.events pids/pids.events memory.events memory/memory.oom_control; do
    while read -r name value; do echo "${file##*/}:$name $value"; done <"$file"
done

# A line of names, and then one of their values.
{ read -r names && read -r values; } </proc/net/snmp
# shellcheck disable=SC2086
set -- $values
for name in $names; do
    echo "$name $1"
    shift
done
