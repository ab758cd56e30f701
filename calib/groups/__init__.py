"""Groups of suspected duplicates, each led by the copy that is best to keep."""
