"""The store, the places where things go, and the tables that users bring."""
