"""Attacks on a scripted agent that obeys whatever it reads, judged by what the servers received."""
