# Copy this to .github/workflows/fathom.yml, and `check` to .ci/fathom-check.
# Set the repository's variable FATHOM_VERSION to the tag or commit of Fathom to install.
name: Fathom
on: pull_request
permissions:
  contents: read
concurrency:
  group: fathom-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      actions: read
      security-events: write
    env:
      FATHOM_EMBEDDINGS: "off"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/go/bin/fathom
          key: fathom-${{ runner.os }}-${{ runner.arch }}-${{ vars.FATHOM_VERSION }}
      - name: Install Fathom
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          VERSION: ${{ vars.FATHOM_VERSION }}
        run: go install "github.com/fathom/fathom/cmd/fathom@${VERSION:?set the variable FATHOM_VERSION}"

      # Install the project's toolchain and dependencies here, as for its own tests. The sandbox has no network.

      - name: Review and verify
        env:
          BASE: origin/${{ github.base_ref }}
          REPORTS: ${{ runner.temp }}/fathom
        run: .ci/fathom-check "$BASE"
      - name: Summarise
        id: reports
        if: ${{ !cancelled() }}
        working-directory: ${{ runner.temp }}
        # Indented, a patch's text stays text. A summary may have 1 MiB.
        run: |
          if [ -f fathom/report.txt ]; then head -c 200000 fathom/report.txt | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"; fi
          if [ -f fathom/review.sarif ]; then echo sarif=true >>"$GITHUB_OUTPUT"; fi
      # This takes code scanning. Without it, delete the step: the summary has the findings too.
      - name: Show the findings on the pull request
        if: ${{ !cancelled() && steps.reports.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/fathom/review.sarif
          category: fathom
