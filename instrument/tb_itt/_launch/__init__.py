"""Opening a session, and finding the steps of a program that marks none."""
