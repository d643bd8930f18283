# From the checkout: micromamba create -f environment.yml (or conda env create), activate it, then `jupyter lab`.
# conda-forge gives Python and JupyterLab; edlib's own libraries come at the versions locked in requirements.txt.
name: edlib
channels: [conda-forge]
dependencies:
  - python=3.11
  - jupyterlab>=4
  - pip
  - pip:
      - -r requirements.txt
      - -e .[lab]
