"""What differs between the machines that device code is prepared for."""
