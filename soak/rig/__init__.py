"""Origins, clients and gauges that are cheap enough to leave the CPU to the proxy."""
