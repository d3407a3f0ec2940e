"""The built-in templates, one folder per target."""
