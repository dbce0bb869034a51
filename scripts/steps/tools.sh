# plainview, with what its tests and linters need.
pip_install tools '.[test,lint]'
