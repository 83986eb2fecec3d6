"""How sure the numbers are: resampling, intervals, paired tests, the verdict and gates."""
