# Cleans up after tunewright, however it ends: its end closes this script's input.
# $1 is the start of the variable that marks tunewright's children; $2 is its scratch folder.
#
#   +ID       a process group has started
#   -ID       it has been killed
#   ?MARK     kill the processes with this mark, which left their group
#   !COMMAND  run this at the end
trap '' HUP INT QUIT TERM

sweep() {
    # A process can fork while the list is read, so look again until none is found.
    for _ in 1 2 3 4 5; do
        found=$(grep -lsz "^$1" /proc/[0-9]*/environ | cut -d/ -f3)
        [ -n "$found" ] || return
        kill -KILL $found
    done
}

groups=' '
undo=:
while IFS= read -r line; do
    rest=${line#?}
    case $line in
        +*) groups="$groups$rest " ;;
        -*) groups="${groups%% "$rest" *} ${groups#* "$rest" }" ;;
        \?*) sweep "$rest" ;;
        !*) undo="$rest; $undo" ;;
    esac
done

for group in $groups; do kill -s KILL -- "-$group"; done
sweep "$1"
eval "$undo"
rm -rf "$2" || { chmod -R u+rwx "$2" && rm -rf "$2"; }
