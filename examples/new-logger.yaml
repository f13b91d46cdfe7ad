# yaml-language-server: $schema=../docs/fleet.schema.json
# Moves every service to a new library. docs/fleets.md walks through it.
task: |
  Replace the oldlog package with newlog, which is already a dependency.
  `log(text)` becomes `logger.info(text)`. Change no test.
repos:
  - services/*
branch: new-logger
message: Use the new logger
when: grep -rq oldlog src
setup: auto
test: auto
verify: "! grep -r oldlog src"
learn: 3
maxCost: 20
timeout: 15m
