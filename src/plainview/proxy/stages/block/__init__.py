"""The stages that decide whether a request leaves, and where it is sent."""
