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
  - matplotlib-base>=3.10
  - jupyterlab
  - papermill
  - openpyxl
  - pooch
  # For the tests
  - distributed
  - hatchling
  - hypothesis
  - nbval
  - pytest
  - pip
  - pip:
      - scikit-learn>=1.9  # the committed CART rows come from its tree, which 1.8 grows differently
      - imbalanced-learn
      - -e .  # `lib` itself, with pandoc and typst as wheels
