"""What a report with several test sets shows above the page of each."""
