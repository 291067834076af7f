name: Packages

on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    # Later systems' static ncurses needs a newer glibc than the tarball may.
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*'
      - run: ./run test --quick --full
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build/dist/*.tar.gz
            build/dist/*.deb
