name: Policies
on:
  pull_request:
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit and its parents
          submodules: true # tools/fencegen is a clone of fencegen
      - uses: actions/setup-go@v6
        with:
          go-version-file: tools/fencegen/go.mod
      - name: Install fencegen
        run: go -C tools/fencegen install ./cmd/fencegen
      # This only informs. Below the ceiling, each team decides for itself.
      - name: Show how access changes
        run: |
          for policy in policies/*/; do
            printf '\n# %s\n\n' "$policy" >> "$GITHUB_STEP_SUMMARY"
            fencegen diff --base 'HEAD^1' --format markdown "$policy" >> "$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
            fencegen diff --base 'HEAD^1' --format github "$policy" || [ $? = 1 ]
          done
      # The base branch's ceiling binds too, so a pull request cannot raise the ceiling and use the room at once.
      - name: Hold each team to the ceiling
        run: |
          base=$(mktemp -d)/base-ceiling.hcl
          git show 'HEAD^1:ceiling.hcl' > "$base"
          status=0
          for policy in policies/*/; do
            fencegen lint --format github --ceiling ceiling.hcl --ceiling "$base" "$policy" || status=1
            fencegen test "$policy" || status=1
          done
          exit "$status"
