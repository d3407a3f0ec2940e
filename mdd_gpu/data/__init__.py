"""Arrays and parameter values, as users' files and Python give them."""
