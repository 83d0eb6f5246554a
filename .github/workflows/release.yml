# Builds a wheel for each system, tests it as installed, and attaches the wheels to a draft release of the tag.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          # zig links against glibc 2.17, whatever the machine has.
          - { runner: ubuntu-24.04, options: --zig --compatibility manylinux2014 }
          - { runner: ubuntu-24.04-arm, options: --zig --compatibility manylinux2014 }
          - { runner: macos-15-intel, options: "" }
          - { runner: macos-15, options: "" }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          pip install 'maturin[zig]'
          maturin build --release --locked --out wheels ${{ matrix.options }}

      - name: Test
        run: |
          pip install wheels/*.whl --requirement tests/python/requirements.txt
          pig examples/pagerank/pagerank.py
          pytest tests/python

      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: wheels

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: wheels
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" wheels/*.whl --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
