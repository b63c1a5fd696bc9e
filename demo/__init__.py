"""A ResNet trained twice, to have something to look at."""
