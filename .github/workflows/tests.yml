name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      OMP_NUM_THREADS: 1
      OPENBLAS_NUM_THREADS: 1
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Provide a display with OpenGL
        uses: pyvista/setup-headless-display-action@v4
        with:
          qt: true
      - run: python -m pip install ".[test,lint]"
      - name: Lint
        if: runner.os == 'Linux'
        run: ruff check . && ruff format --check .
      # The public data sets may not be redistributed, so the tests that need them are skipped.
      - run: python -m pytest -n 2 --dist worksteal
