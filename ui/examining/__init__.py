"""Verify and Tune: their panels, and what they exchange with their process."""
