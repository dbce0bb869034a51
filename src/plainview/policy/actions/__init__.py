"""Whether a request reads or acts, and the table that sends, holds or refuses an action."""
