"""Wraps a stdio MCP server: its calls pass the action gate, and all that it says is scanned."""
