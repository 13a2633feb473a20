# shellcheck shell=sh
# Ends all that one exec started: end.sh MARK LEADER
# That is its session, which covers each process group in it, and whatever left the session with the mark.
mark=$1 leader=$2
exec 2>/dev/null

find_members() {
    members=''
    for process in /proc/[0-9]*; do
        read -r stat <"$process/stat" || continue
        # After the name come the state, the parent, the group and the session.
        # shellcheck disable=SC2086
        set -- ${stat##*) }
        [ "$1" != Z ] || continue
        if [ "$4" != "$leader" ]; then
            case $(cat "$process/environ") in *"JVERIFY_EXEC=$mark"*) ;; *) continue ;; esac
        fi
        members="$members ${process#/proc/}"
    done
    [ -n "$members" ]
}

# Asked first, and after about two seconds told.
round=0
while find_members; do
    # shellcheck disable=SC2086
    case $round in
        0) kill -s TERM $members; kill -s HUP "$leader" ;;
        ? | 1? | 2?) ;;
        60) exit 1 ;;
        *) kill -s KILL $members ;;
    esac
    sleep 0.05 || { sleep 1; round=$((round < 30 ? round + 14 : round)); }
    round=$((round + 1))
done
