name: imbalance-report
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - numpy>=2.0
  - pandas>=3.0
  - scipy
  - numba
  - scikit-learn>=1.6
  - matplotlib-base>=3.10
  - jupyterlab
  - papermill
  - openpyxl
  - pooch
  # For the tests
  - distributed
  - hatchling
  - hypothesis
  - imbalanced-learn
  - nbval
  - pytest
  - pip
  - pip:
      - -e .  # `lib` itself, with pandoc and typst as wheels
