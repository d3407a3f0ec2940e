"""What surrounds the diagram: the arrangement of the panels, and the manual."""
