"""What a loop nest is: parallel or not, with which reductions, and whether a stencil."""
