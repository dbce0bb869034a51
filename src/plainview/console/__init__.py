"""Where a person sees what tasks do, and answers for them: at a terminal, or in the web console."""
