"""The guesses of `init`."""
