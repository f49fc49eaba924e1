"""Grammar-bound speech recognition that can say "that was not a command"."""
