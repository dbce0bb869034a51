# What gives the soak its own network, small disk and memory cap.
[ "$(uname)" = Linux ] || fail "the soak runs only on Linux"
need_program bwrap bubblewrap "install bubblewrap (sudo apt install bubblewrap)"
need_program prlimit util-linux "install util-linux (sudo apt install util-linux)"
