"""Compares the models of several report folders, one a data set."""
