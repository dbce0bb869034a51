"""Gets the log to other machines, with no access to the state folder."""
