"""What takes many runs, or none: verifying, tuning, and describing profiles and timelines."""
