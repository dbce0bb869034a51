# plainview itself, editable.
pip_install package .
