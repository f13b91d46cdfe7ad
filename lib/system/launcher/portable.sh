# Takes the place of launcher.c where that cannot run, with the same arguments. It confines nothing, and it
# reaches only the descendants that stay in the program's process group. macOS runs it with bash 3.2.
parent=$1 mode=$2
shift 3
if [ "$mode" = command ]; then
  # It runs only one command.
  IFS= read -r -d '' script || exit
  set -- "${@:1:$#-1}" "$script"
  exec </dev/null
fi
# The PATH is the program's, and may not lead to the system's tools.
pause() { command -p sleep "$1"; }
# A command that outlives helix still needs a reader, or its next write would kill it.
relay() { exec 2>/dev/null; command -p cat || command -p cat >/dev/null; }
run_command() {
  # The kernel is to pick a command before helix when memory runs out.
  [ -w /proc/self/oom_score_adj ] && echo 1000 2>/dev/null >/proc/self/oom_score_adj
  # In the background this shell stays as the process that `kill N` names, since a program may catch the signal.
  [ "$mode" = background ] || exec "$@"
  "$@"
  exit
}
set -m
if [ "$mode" = program ]; then
  "$@" <&0 &
elif [ "$parent" = 0 ]; then
  run_command "$@" > >(relay) 2>&1 &
else
  run_command "$@" 2>&1 &
fi
child=$!
set +m
[ "$mode" = background ] && echo "pid $child" >&2
end() { kill -TERM -"$child" && pause 0.3 && kill -KILL -"$child"; } 2>/dev/null
trap 'end; exit 143' TERM
(
  while kill -0 "$parent" && kill -0 -"$child"; do pause 0.5; done
  end
) </dev/null >/dev/null 2>&1 &
wait "$child" 2>/dev/null
code=$?
if [ "$mode" = program ]; then
  end
  exit "$code"
fi
[ "$mode" = background ] && [ "$code" -gt 128 ] && end
kill -0 -"$child" 2>/dev/null && code="$code+"
echo "$code" >&2
exec >&- 2>&-
wait
