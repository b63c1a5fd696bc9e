"""One file for each rule, named for its code."""
