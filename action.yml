name: planguard
description: Find the goose migration that regressed a PostgreSQL query, and say so on the pull request.
branding:
  icon: shield
  color: blue

inputs:
  command:
    description: migrate-and-check, or check for captured plans and live databases.
    default: migrate-and-check
  paths:
    description: Query or plan files and folders, separated by spaces or lines. Quote a path that holds a space.
    default: ""
  migrations:
    description: The folder of goose migrations, if planguard does not find it.
    default: ""
  working-directory:
    description: The folder to run in. The other paths are relative to it, except binary.
    default: .
  database-url:
    description: For migrate-and-check, a server for the scratch database in place of a private one. For check, the database to read.
    default: ""
  lock:
    description: The lock file, if it is not planguard.lock.
    default: ""
  since:
    description: The branch to judge against, if it is not the pull request's base, or none. The Action fetches it.
    default: ""
  fail-on:
    description: Also fail on findings from this severity up (low, medium or high).
    default: ""
  fail-on-new:
    description: Also fail on findings that the base did not have, from this severity up.
    default: ""
  strict:
    description: Fail on any change of a plan's shape.
    default: "false"
  args:
    description: More flags, separated by spaces or lines. Quotes group words; nothing is expanded.
    default: ""
  comment:
    description: Keep a comment on the pull request. It needs the permission pull-requests write.
    default: "true"
  comment-key:
    description: Tells this check's comment from others on the same pull request. The default is the command and the working directory.
    default: ""
  upload-sarif:
    description: Upload the results to code scanning. It needs the permission security-events write, and in a private repository actions read.
    default: "false"
  version:
    description: A tag, branch or full commit of the Action's repository to build, in place of the Action's own.
    default: ""
  binary:
    description: A planguard binary to run, in place of building one.
    default: ""
  cache:
    description: Keep the built binary, the base database and its measurements in GitHub's cache.
    default: "true"
  github-token:
    description: The token for the comment and the upload.
    default: ${{ github.token }}

outputs:
  result:
    description: passed, failed or error.
    value: ${{ steps.check.outputs.result }}
  exit-code:
    description: 0, 1 or 2.
    value: ${{ steps.check.outputs.exit-code }}
  report:
    description: The path of the Markdown report.
    value: ${{ steps.check.outputs.report }}
  sarif:
    description: The path of the SARIF report. It is empty if the check could not start.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Find planguard's source
      id: source
      if: ${{ inputs.binary == '' }}
      shell: bash
      env:
        SOURCE: ${{ github.action_path }}
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version }}
      run: |
        if [ -n "$VERSION" ]; then
          SOURCE=$(mktemp -d "$RUNNER_TEMP/planguard-source-XXXXXX")
          git init --quiet "$SOURCE"
          git -C "$SOURCE" fetch --quiet --depth 1 -- "$GITHUB_SERVER_URL/${REPOSITORY:-$GITHUB_REPOSITORY}" "$VERSION"
          git -C "$SOURCE" checkout --quiet FETCH_HEAD
        fi
        cd "$SOURCE"
        files=$(find "$PWD" -name .git -prune -o -type f -print | LC_ALL=C sort)
        hash=$(git hash-object --no-filters --stdin-paths <<< "$files" | git hash-object --stdin)
        {
          echo "folder=$SOURCE"
          echo "key=planguard-binary-$RUNNER_OS-$RUNNER_ARCH-$hash"
          echo "binary=$RUNNER_TEMP/planguard-$hash/planguard"
        } >> "$GITHUB_OUTPUT"

    - name: Restore planguard
      if: ${{ inputs.binary == '' && inputs.cache == 'true' }}
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.source.outputs.binary }}
        key: ${{ steps.source.outputs.key }}

    # setup-go changes the Go of the job's later steps, so it is the last resort.
    - name: Look for planguard and Go
      id: found
      if: ${{ inputs.binary == '' }}
      shell: bash
      env:
        BINARY: ${{ steps.source.outputs.binary }}
      run: |
        if [ ! -x "$BINARY" ]; then
          echo build=true >> "$GITHUB_OUTPUT"
          command -v go || echo install=true >> "$GITHUB_OUTPUT"
        fi

    - name: Install Go
      if: ${{ steps.found.outputs.install == 'true' }}
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build planguard
      if: ${{ steps.found.outputs.build == 'true' }}
      shell: bash
      env:
        SOURCE: ${{ steps.source.outputs.folder }}
        BINARY: ${{ steps.source.outputs.binary }}
      # The job's own Go settings are for its project, not for this build.
      run: CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS='' GOOS='' GOARCH='' go build -C "$SOURCE" -o "$BINARY" ./cmd/planguard

    - name: Save planguard
      if: ${{ steps.found.outputs.build == 'true' && inputs.cache == 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.source.outputs.binary }}
        key: ${{ steps.source.outputs.key }}

    - name: Name the cache
      id: cache
      if: ${{ inputs.cache == 'true' && inputs.command == 'migrate-and-check' && inputs.database-url == '' }}
      shell: bash
      env:
        CHECK: ${{ inputs.working-directory }} ${{ inputs.comment-key }}
      run: |
        check=$(git hash-object --stdin <<< "$CHECK")
        echo "folder=$RUNNER_TEMP/planguard-cache-$check" >> "$GITHUB_OUTPUT"
        echo "prefix=planguard-$RUNNER_OS-$RUNNER_ARCH-$check-" >> "$GITHUB_OUTPUT"

    - name: Restore the cache
      id: restored
      if: ${{ steps.cache.outputs.folder != '' }}
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: ${{ steps.cache.outputs.prefix }}
        restore-keys: ${{ steps.cache.outputs.prefix }}

    - name: Check the queries
      id: check
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary || steps.source.outputs.binary }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_CACHE_DIR: ${{ steps.cache.outputs.folder }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_MIGRATIONS: ${{ inputs.migrations }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_DATABASE_URL: ${{ inputs.database-url }}
        INPUT_LOCK: ${{ inputs.lock }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FAIL_ON_NEW: ${{ inputs.fail-on-new }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
      run: exec -- "$INPUT_BINARY" action

    # A cache is uploaded whole, so it keeps only the latest entries, and is named after what it holds.
    - name: Trim the cache
      id: trimmed
      if: ${{ !cancelled() && steps.cache.outputs.folder != '' }}
      shell: bash
      env:
        FOLDER: ${{ steps.cache.outputs.folder }}
        PREFIX: ${{ steps.cache.outputs.prefix }}
      run: |
        [ -d "$FOLDER/clusters" ] && [ -d "$FOLDER/results" ] || exit 0
        cd "$FOLDER"
        for kind in clusters results; do
          ls -t "$kind" | tail -n +4 | while read -r entry; do rm -f -- "$kind/$entry"; done
        done
        echo "key=$PREFIX$({ ls clusters; find results -type f -exec cksum {} + | sort; } | git hash-object --stdin)" >> "$GITHUB_OUTPUT"

    - name: Save the cache
      if: ${{ !cancelled() && steps.trimmed.outputs.key != '' && steps.trimmed.outputs.key != steps.restored.outputs.cache-matched-key }}
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: ${{ steps.trimmed.outputs.key }}

    - name: Upload SARIF
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.check.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
        category: planguard/${{ inputs.comment-key || format('{0}:{1}', inputs.command, inputs.working-directory) }}
        token: ${{ inputs.github-token }}
