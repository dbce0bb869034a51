import subprocess
import sys

AS_ON_WINDOWS = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "termios", "resource", "pwd", "grp"]))
from plainview.cli import main
sys.platform = "win32"
main()
"""


def test_windows_gets_one_line():
    result = subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, "--help"], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and "Windows is not supported" in line and "WSL" in line
