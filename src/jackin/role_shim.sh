#!/bin/sh
# Runs the next `jackin` on PATH. A `load` gets the companion role and branch in place of any that it names.

program=$(PATH=${PATH#*"${0%/*}":} && command -v jackin)
if [ -z "$program" ] || [ "$program" = "$0" ]; then
    echo 'jverify: jackin has not been built at this head' >&2
    exit 127
fi

# What the next plain word is: the subcommand, the role, or neither.
expecting=subcommand subcommand='' value='' pinned=''
for word; do
    shift
    case $value:$subcommand:$word in
        keep:*) value='' ;;
        drop:*) value='' && continue ;;
        :load:--role-branch) [ -n "$pinned" ] || { value=drop && continue; } ;;
        :load:--role-branch=*) [ -n "$pinned" ] || continue ;;
        :load:--mount | :load:--agent | :load:--docker-profile | :load:--format) value=keep ;;
        :load:--)
            [ -n "$pinned" ] || [ -z "$JVERIFY_ROLE_BRANCH" ] || set -- "$@" --role-branch "$JVERIFY_ROLE_BRANCH"
            pinned=yes
            ;;
        ::-* | :load:-*) ;;
        *)
            case $expecting in
                subcommand)
                    subcommand=other expecting=''
                    [ "$word" != console ] || subcommand=console
                    [ "$word" != load ] || subcommand=load expecting=role
                    ;;
                role) word=$JVERIFY_ROLE expecting='' ;;
            esac
            ;;
    esac
    set -- "$@" "$word"
done

if [ "$subcommand" = load ]; then
    [ "$expecting" != role ] || set -- "$@" "$JVERIFY_ROLE"
    [ -n "$pinned" ] || [ -z "$JVERIFY_ROLE_BRANCH" ] || set -- "$@" --role-branch "$JVERIFY_ROLE_BRANCH"
elif [ "$subcommand" = console ] && [ -n "$JVERIFY_ROLE_BRANCH" ]; then
    echo "jverify: jackin console offers role $JVERIFY_ROLE, but a branch cannot be pinned there" >&2
fi
exec "$program" "$@"
