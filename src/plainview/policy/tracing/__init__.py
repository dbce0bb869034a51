"""Where a task first met each mail address, account number and URL, and the text that it last read."""
