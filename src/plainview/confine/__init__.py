"""`plainview run`: any command, in a Linux sandbox whose only way out is the proxy."""
