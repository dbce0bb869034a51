"""Asks the owner in their own MCP client, and lets the agent ask for a whole job."""
