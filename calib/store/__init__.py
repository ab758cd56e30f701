"""All SQL, and the places where stores and outputs go."""
