"""Moving steps into a routine of their own, and back. Each keeps the results exactly, or refuses."""
