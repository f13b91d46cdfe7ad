# Takes the place of launcher.c where that cannot run, with the same arguments. It confines nothing, and it
# reaches only the descendants that stay in the program's process group. macOS runs it with bash 3.2.
# Its variables have a prefix, since setting one that the user has exported would change it for the program.
helix_parent=$1 helix_mode=$2
shift 3
if [ "$helix_mode" = command ]; then
  # It runs only one command.
  IFS= read -r -d '' helix_script || exit
  set -- "${@:1:$#-1}" "$helix_script"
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
  [ "$helix_mode" = background ] || exec "$@"
  "$@"
  exit
}
set -m
if [ "$helix_mode" = program ]; then
  "$@" <&0 &
elif [ "$helix_parent" = 0 ]; then
  run_command "$@" > >(relay) 2>&1 &
else
  run_command "$@" 2>&1 &
fi
helix_child=$!
set +m
[ "$helix_mode" = background ] && echo "pid $helix_child" >&2
end() { kill -TERM -"$helix_child" && pause 0.3 && kill -KILL -"$helix_child"; } 2>/dev/null
trap 'end; exit 143' TERM
(
  while kill -0 "$helix_parent" && kill -0 -"$helix_child"; do pause 0.5; done
  end
) </dev/null >/dev/null 2>&1 &
wait "$helix_child" 2>/dev/null
helix_code=$?
if [ "$helix_mode" = program ]; then
  end
  exit "$helix_code"
fi
[ "$helix_mode" = background ] && [ "$helix_code" -gt 128 ] && end
kill -0 -"$helix_child" 2>/dev/null && helix_code="$helix_code+"
echo "$helix_code" >&2
exec >&- 2>&-
wait
