"""Reads the files of a C program into the importer's own tree."""
