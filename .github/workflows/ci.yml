name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  # The example has a bad migration, so the Action must fail on it.
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: planguard
        uses: ./
        continue-on-error: true
        with:
          working-directory: testdata/example
          comment: false
      - env:
          OUTCOME: ${{ steps.planguard.outcome }}
          RESULT: ${{ steps.planguard.outputs.result }}
        run: test "$OUTCOME $RESULT" = "failure failed"
