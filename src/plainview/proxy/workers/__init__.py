"""The processes that parse and scan, so that a hard page never stalls the proxy."""
