"""The stages of the pipeline. proxy/chain.py puts them in order."""
