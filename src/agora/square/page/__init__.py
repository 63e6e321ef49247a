"""The queries behind the web page: a read of bounded size for each screen."""
