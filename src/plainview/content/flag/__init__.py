"""Flag: marks or withholds the text that gives orders to an agent."""
