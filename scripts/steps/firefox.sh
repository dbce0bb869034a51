# Firefox, for the test of a browser that the guard does not support.

have firefox-esr || have firefox || apt_install firefox-esr ||
    fail "install Firefox (sudo apt install firefox-esr), which only the tests use"
