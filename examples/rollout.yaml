# yaml-language-server: $schema=../docs/fleet.schema.json
# Takes an organisation's services to merged pull requests. docs/rollouts.md walks through it.
task: |
  Replace the oldlog package with newlog, which is already a dependency.
  `log(text)` becomes `logger.info(text)`. Change no test.
repos:
  - { repo: "https://github.com/acme/*", topic: service, exclude: [legacy-*] }
branch: new-logger
message: Use the new logger
when: grep -rq oldlog src
setup: auto
test: auto
verify: "! grep -r oldlog src"

# Reviewers direct the agent, so it gets none of this machine's files, and only the package registry.
sandbox: strict
allowNet: [registry.npmjs.org]

pr: { title: Use the new logger, labels: [platform], maxOpen: 50 }
merge: { waves: [1, 10, 25%], soak: 30m }
maxRounds: 3
maxCost: 200
timeout: 15m
