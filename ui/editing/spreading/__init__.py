"""A new shape or type reaches all that has to agree with it, so that it is entered once."""
