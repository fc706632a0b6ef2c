# Builds the book and pushes it to the gh-pages branch. Configure GitHub Pages to serve that branch.
name: pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Set the repository URL
        run: |
          sed -i "s|^  url: \"\"|  url: \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"|" _config.yml
      - name: Build
        run: make book
      - name: Publish
        run: |
          touch _build/html/.nojekyll
          git --work-tree _build/html add --all --force
          commit=$(git -c user.name=pages -c user.email= commit-tree -m "Publish $GITHUB_SHA" "$(git write-tree)")
          git push --force origin "$commit:refs/heads/gh-pages"
