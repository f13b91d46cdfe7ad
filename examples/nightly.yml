# A GitHub Actions workflow that carries a rollout on each night. docs/rollouts.md explains it.
# Copy it to .github/workflows/ in a private repository that has rollout.yaml at its top, and set there:
#   the variables HELIX_URL and HELIX_SHA256, for a helix-linux-x64 from `npm run release`
#   the secrets ANTHROPIC_API_KEY and FLEET_TOKEN. The workflow's own token cannot reach other repositories.
name: Logger rollout

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two machines must not work on one fleet at once.
concurrency: logger-rollout

jobs:
  rollout:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install helix
        env:
          URL: ${{ vars.HELIX_URL }}
          SHA256: ${{ vars.HELIX_SHA256 }}
        run: |
          curl --fail --silent --show-error --location --output helix "$URL"
          echo "$SHA256  helix" | sha256sum --check
          sudo install helix /usr/local/bin/helix

      - name: Allow the user namespaces that the strict sandbox needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Open, mend and merge pull requests
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ secrets.FLEET_TOKEN }}
        # One repository's failure fails the step, but must not keep the others from being merged.
        run: |
          status=0
          helix fleet apply rollout.yaml --id logger --sandbox strict || status=$?
          helix fleet sync logger --merge --report "$GITHUB_STEP_SUMMARY" || status=$?
          exit "$status"
