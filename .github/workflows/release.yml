# A version tag publishes to the repository owner's registry. scripts/release.sh has the steps.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  TAG: ${{ github.ref_name }}
  REGISTRY: ghcr.io/${{ github.repository_owner }}
  REGISTRY_USER: ${{ github.actor }}
  SOURCE_URL: ${{ github.server_url }}/${{ github.repository }}

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/release.sh version

  ci:
    needs: version
    uses: ./.github/workflows/ci.yml

  deb:
    needs: version
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    container: buildpack-deps:bookworm-scm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/release.sh deb
      - uses: actions/upload-artifact@v4
        with:
          name: deb-${{ matrix.runner }}
          path: build/dist/*.deb
          if-no-files-found: error

  image:
    needs: [ci, deb]
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/release.sh image
        env:
          REGISTRY_TOKEN: ${{ github.token }}

  publish:
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: deb-*
          merge-multiple: true
          path: build/dist
      - run: scripts/release.sh files
      - run: scripts/release.sh publish
        env:
          REGISTRY_TOKEN: ${{ github.token }}
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
