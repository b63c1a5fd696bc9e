"""What recording costs the program."""
