"""Certificates over time: issuing one, what it says of a changed library, and topping it up."""
