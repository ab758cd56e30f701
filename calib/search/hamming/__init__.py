"""An exact index of plain hashes."""
