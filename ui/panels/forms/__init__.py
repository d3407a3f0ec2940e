"""The forms of the Properties panel. They are made from the metamodel."""
