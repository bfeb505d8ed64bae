"""Who may call what, and running each call at most once."""
