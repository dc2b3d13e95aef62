name: Install bench
description: Installs a checkout, and restores the references that earlier runs prepared.

inputs:
  source:
    description: The folder of the checkout.
    default: .

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.11"
    - shell: bash
      working-directory: ${{ inputs.source }}
      run: |
        pip install uv
        uv pip install --system --constraint constraints.txt .
        echo "BENCH_HOME=$RUNNER_TEMP/bench" >> "$GITHUB_ENV"
    # Stores only: ZuCo's text takes gigabytes to download, and kilobytes to keep.
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/bench/stores/*.text
        key: references-${{ hashFiles(format('{0}/bench/data/**/*.py', inputs.source)) }}-${{ github.run_id }}
        restore-keys: references-${{ hashFiles(format('{0}/bench/data/**/*.py', inputs.source)) }}-
