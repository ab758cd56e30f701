"""Lists the parts of a file that are neither its picture, its sound nor known boilerplate.

Each format's module names what it knows to hold nothing. All else is a part, understood or not.
"""
