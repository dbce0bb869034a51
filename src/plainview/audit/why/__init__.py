"""`plainview why`: what was read, withheld, intended, approved and sent, by whom and under which policy."""
