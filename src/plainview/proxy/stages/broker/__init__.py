"""The stages that add the owner's credentials to requests, and keep them out of responses."""
