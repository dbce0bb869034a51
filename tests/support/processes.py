"""Finding the processes that a test started."""

import subprocess


def processes_naming(text):
    """The command line of each running process that has `text` in it, by process id."""
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "pid=,args="], capture_output=True, text=True, check=True)
    rows = (line.split(None, 1) for line in listing.stdout.splitlines())
    return {int(pid): command for pid, command in rows if str(text) in command}
