"""The tables and files that users bring, and other tools' hashes and settings."""
