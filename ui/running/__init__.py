"""Running from the editor: the settings and their form, the order of runs, and points to look at."""
