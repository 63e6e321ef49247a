"""The one client of GitHub's API. Only `hosts` is light: the others load an HTTP library."""
