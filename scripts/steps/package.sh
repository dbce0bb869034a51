# plainview itself, editable, with its OCR engine.
pip_install package '.[ocr]'
