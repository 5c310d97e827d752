"""Reading tables, and the named data sets."""
