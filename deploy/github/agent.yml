# An agent in GitHub Actions that reports to a central collector. Copy it to .github/workflows/, and set:
#   variables  AGENT_STATE_METRICS_URL, AGENT_STATE_METRICS_BUNDLE_URL, AGENT_STATE_METRICS_BUNDLE_SHA256
#   secrets    AGENT_STATE_METRICS_TOKEN (with only the scope "report"), ANTHROPIC_API_KEY
# Every value reaches the shell as a variable, so that no branch name or prompt can become a command.
name: agent
on:
  workflow_dispatch:
    inputs:
      prompt:
        description: What the agent should do
        required: true
permissions:
  contents: read
jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install the agent
        run: npm install --global @anthropic-ai/claude-code
      - name: Fetch the bundle
        working-directory: ${{ runner.temp }}
        env:
          BUNDLE_URL: ${{ vars.AGENT_STATE_METRICS_BUNDLE_URL }}
          BUNDLE_SHA256: ${{ vars.AGENT_STATE_METRICS_BUNDLE_SHA256 }}
          TOKEN: ${{ secrets.AGENT_STATE_METRICS_TOKEN }}
        run: |
          mkdir agent-state-metrics
          cd agent-state-metrics
          curl --fail --silent --show-error --location --retry 3 --output bundle.tar.gz --url "$BUNDLE_URL"
          echo "$BUNDLE_SHA256  bundle.tar.gz" | sha256sum --check --quiet
          tar -xzf bundle.tar.gz
          umask 077
          printenv TOKEN > token
      - name: Run the agent
        env:
          AGENT_STATE_METRICS_URL: ${{ vars.AGENT_STATE_METRICS_URL }}
          AGENT_STATE_METRICS_TOKEN_FILE: ${{ runner.temp }}/agent-state-metrics/token
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          PROMPT: ${{ inputs.prompt }}
        # With exec, the runner's signals reach run and not a shell in front of it.
        run: |
          exec node "$RUNNER_TEMP/agent-state-metrics/dist/cli/main.js" run --user ci \
            --job "$GITHUB_WORKFLOW_REF/$GITHUB_JOB" \
            --link "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" \
            -- claude --print --output-format stream-json --verbose -- "$PROMPT"
