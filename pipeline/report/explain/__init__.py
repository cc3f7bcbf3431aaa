"""One gene in every line and contrast, for the terminal, Python and the page's search."""
