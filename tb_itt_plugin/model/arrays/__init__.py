"""Work on tables of numpy arrays that several layers share."""
