"""Checks that plainview can work on this machine, and says how to mend what can't."""
