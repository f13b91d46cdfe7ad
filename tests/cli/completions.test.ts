import { expect } from "bun:test";
import { scenario } from "../support/world.ts";

/** Each asks its shell what it would offer for the line in $LINE. */
const ASK = {
  bash:
    'source ./script; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _helix; printf "%s\\n" "${COMPREPLY[@]}"',
  zsh:
    "compdef() { :; }; compadd() { shift; print -l -- ${(M)@:#$words[-1]*}; }; source ./script; words=(${=LINE}); CURRENT=$#words; _helix",
  fish: 'source ./script; complete -C "$LINE" | cut -f1',
};

for (const [shell, ask] of Object.entries(ASK)) {
  scenario(`${shell} completes commands, flags and their values`, async (w) => {
    w.write({ "app/script": (await w.helix(["completions", shell])).out });
    const offered = async (LINE) =>
      (await w.spawn(shell, ["-c", ask], { env: { LINE }, input: "" }).done).out.trim().split("\n").sort();
    expect(await offered("helix fle")).toEqual(["fleet"]);
    expect(await offered("helix fleet r")).toEqual(["reject", "resume", "revert", "review", "revise", "run"]);
    expect(await offered("helix fleet run f.yaml --can")).toEqual(["--canary"]);
    expect(await offered("helix run go --effort h")).toEqual(["high"]);
  }, { skip: !Bun.which(shell) && `${shell} is not on PATH` });
}
