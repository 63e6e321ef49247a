"""What the page asks of the square: a bounded read for each screen."""
