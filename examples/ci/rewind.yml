# Copy this to .github/workflows/, and put your own commands in the step named Search.
# Set the repository's variable REWIND_RELEASE to the URL of a folder with a release of Rewind.
name: Rewind

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  REWIND_RELEASE: ${{ vars.REWIND_RELEASE }}

jobs:
  search:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Rewind
        run: |
          curl -fsSL "$REWIND_RELEASE/install.sh" -o "$RUNNER_TEMP/install.sh"
          sh "$RUNNER_TEMP/install.sh" --prefix "$RUNNER_TEMP/rewind" "$REWIND_RELEASE"
          echo "$RUNNER_TEMP/rewind/bin" >>"$GITHUB_PATH"

      # What the search finds is for the next job to judge. This step fails only if Rewind does.
      - name: Search
        run: |
          make
          status=0
          rewind check --shard "$SHARD/$SHARDS" --search-seed "$GITHUB_RUN_NUMBER" --budget 10m \
            --json -- make test >"$RUNNER_TEMP/shard-$SHARD.json" || status=$?
          case $status in
            0) ;;
            1 | 2)
              # It refuses a run that holds a likely secret, which must not cost the report.
              rewind export last --replayable -o "$RUNNER_TEMP/failure-$SHARD.rwd" ||
                echo "::warning::The failing run was not exported."
              ;;
            *) exit "$status" ;;
          esac

      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json
          overwrite: true

      # It holds every file that the run read, for whoever can see this repository's artifacts.
      - uses: actions/upload-artifact@v4
        with:
          name: failure-${{ matrix.shard }}
          path: ${{ runner.temp }}/failure-${{ matrix.shard }}.rwd
          if-no-files-found: ignore
          compression-level: 0
          retention-days: 14
          overwrite: true

  report:
    needs: search
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - name: Install Rewind
        run: |
          curl -fsSL "$REWIND_RELEASE/install.sh" -o "$RUNNER_TEMP/install.sh"
          sh "$RUNNER_TEMP/install.sh" --prefix "$RUNNER_TEMP/rewind" "$REWIND_RELEASE"
          echo "$RUNNER_TEMP/rewind/bin" >>"$GITHUB_PATH"

      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true

      # It fails if a shard found something, and also if one is missing.
      - name: Merge
        run: rewind merge shard-*.json --summary "$GITHUB_STEP_SUMMARY"
