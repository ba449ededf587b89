name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/checks.yaml

  publish:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      # Named here, so that the archives of a fork have the fork's image as their default.
      OWNER: ${{ github.repository_owner }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - run: echo "IMAGE=ghcr.io/${OWNER,,}/terraformer:$VERSION" >>"$GITHUB_ENV"
      - run: make dist
      # The image goes first, since the archives name it.
      - name: Push the Terraform runner's image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          make image PUSH=true
      - name: Publish the archives, their checksums and the krew manifest
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          gh release create "$VERSION" --verify-tag --generate-notes --prerelease="$PRERELEASE" \
            dist/*.tar.gz dist/*.zip dist/checksums.txt dist/bootstrap.yaml

  # The bot updates a plugin that krew-index has accepted already. Set the variable once it has.
  krew-index:
    needs: publish
    if: vars.IN_KREW_INDEX == 'true' && !contains(github.ref_name, '-')
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: rajatjindal/krew-release-bot@v0.0.51
