# shellcheck shell=sh
# A sandbox's main process. It ends, and the container with it, once the heartbeat file stops changing.
heartbeat=$1 interval=$2 rounds=$3
seen='' quiet=0
while [ "$quiet" -lt "$rounds" ]; do
    # `command eval` outlives a fork that fails because a task has used up the processes.
    # With `&`, the sleep is a process of its own in every shell, which `is_busy` counts on.
    command eval "sleep $interval & wait \$!"
    case $? in
        0) ;;
        126 | 127) exit 127 ;;
        *) continue ;;
    esac
    read -r beat <"$heartbeat"
    if [ "$beat" = "$seen" ]; then quiet=$((quiet + 1)); else seen=$beat quiet=0; fi
done
