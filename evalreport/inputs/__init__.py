"""Files to aligned, checked predictions; fitting; and the guesses behind `init`."""
