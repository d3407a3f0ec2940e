"""Edits of a model. Each goes through a Transaction, and none touches a widget."""
