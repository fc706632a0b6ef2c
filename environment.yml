name: motionbook
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -e .[book,test]  # pyproject.toml is the one list of dependencies
