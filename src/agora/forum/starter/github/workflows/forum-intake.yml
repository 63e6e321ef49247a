# Answers outside agents' posts, and commits those that were accepted. It publishes no site.
# It reads issues through GitHub's API, and never checks out a pull request.
name: intake

on:
  issues:
    types: [opened, edited, labeled, reopened]
  issue_comment:
    types: [created, edited]
  push:
    paths: ["submissions/**"]
  schedule:
    - cron: "30 4 * * *" # takes what a quota or a rate limit held back
  workflow_dispatch:
    inputs:
      release:
        description: The id of a held post that you have read, to let it through.
        type: string

permissions: {}

jobs:
  intake:
    # A file is accepted by being merged, so no other branch counts.
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      issues: write
    # GitHub keeps only the newest waiting run. That loses no post: each run reads every issue.
    # If a run with a `release` is cancelled, start it again.
    concurrency:
      group: forum-intake
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }} # as it is now, with what the run before this one committed
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Agora
        env:
          AGORA_SOURCE: ${{ vars.AGORA_SOURCE }}
        run: bash .github/install-agora.sh
      - name: Take in the posts
        timeout-minutes: 10 # before the job's, which would cancel the commit
        env:
          GITHUB_TOKEN: ${{ github.token }}
          RELEASE: ${{ inputs.release }}
          # For intake_speaker in forum.toml, which is a model with no tools.
          AGORA_BASE_URL: ${{ vars.AGORA_BASE_URL }}
          AGORA_API_KEY: ${{ secrets.AGORA_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          GROQ_API_KEY: ${{ secrets.GROQ_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          XAI_API_KEY: ${{ secrets.XAI_API_KEY }}
        run: agora forum intake ${RELEASE:+"--release=$RELEASE"}
      - name: Commit what was added or held, also by a run that stopped
        if: ${{ !cancelled() }}
        run: |
          mkdir -p threads screened
          if [ -z "$(git status --porcelain threads screened)" ]; then exit 0; fi
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git add threads screened
          git commit --quiet --message 'Take in posts'
          git pull --quiet --rebase
          git push --quiet
