# Copy to .github/workflows/. A pull request that changes candidate.yaml is judged without a release.
# Each night the agent searches, and what it releases comes back as a pull request.
name: keepgate

on:
  pull_request:
    paths: [candidate.yaml]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

# The trace has one writer at a time.
concurrency: keepgate-${{ github.ref }}

permissions:
  contents: read

env:
  OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

jobs:
  judge:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt
      # Read only: a pull request uses the results already paid for, and adds nothing to the trace.
      - uses: actions/cache/restore@v4
        with:
          path: checkpoints
          key: keepgate-${{ github.run_id }}
          restore-keys: keepgate-
      - run: keepgate gate candidate.yaml --dry-run --max-calls 1000 --markdown summary.md --junit junit.xml
      - if: always() && hashFiles('summary.md') != ''
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          cat summary.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file summary.md
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: junit, path: junit.xml}

  improve:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt
      # While a release waits for review, the checkout is behind the trace, so there is no search.
      - id: open
        run: echo "count=$(gh pr list --head keepgate-release --json number --jq length)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache/restore@v4
        with:
          path: checkpoints
          key: keepgate-${{ github.run_id }}
          restore-keys: keepgate-
      - if: steps.open.outputs.count == '0'
        run: |
          keepgate verify
          keepgate run --max-calls 3000 --max-minutes 60
          if ! git diff --quiet agent.yaml; then
            git switch -c keepgate-release
            git add agent.yaml keepgate.lock
            git -c user.name=keepgate -c user.email=keepgate@example.com commit -m "Release what keepgate found"
            git push --force origin keepgate-release
            gh pr create --fill
          fi
      # Also after a failure, so that the next runner resumes the run.
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: checkpoints
          key: keepgate-${{ github.run_id }}-${{ github.run_attempt }}
      # A cache can be evicted. This copy lasts.
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: trace, path: checkpoints/trace.db*, retention-days: 90}
