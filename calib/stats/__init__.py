"""Arrays to estimates and certificates. It loads no decoder, SQL or plotting."""
