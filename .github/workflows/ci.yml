name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends texlive-latex-base texlive-latex-recommended
      - run: .ci/run
  smoke:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, python: "3.15", pins: --constraint constraints.txt }
          - { os: windows-latest, python: "3.15", pins: --constraint constraints.txt }
          # The newest Python and libraries, whatever the pins say.
          - { os: ubuntu-latest, python: "3.x", pins: "" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    env:
      BENCH_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ${{ matrix.pins }} .
      - run: bash .ci/smoke bench smoke
        shell: bash
        env:
          PYTHONWARNINGS: error::DeprecationWarning,error::FutureWarning,error::PendingDeprecationWarning
