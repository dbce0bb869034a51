"""This machine: the state folder, the environment, listening sockets and plainview's own small servers."""
