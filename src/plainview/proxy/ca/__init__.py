"""The CA that signs the proxy's certificates: its own, or a company's."""
