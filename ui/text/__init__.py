"""Everything in the editor that is text: the code widget, and the panels that are made of it."""
