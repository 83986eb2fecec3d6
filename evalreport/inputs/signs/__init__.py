"""What in the rows shows the config to misread them, and stops the run."""
