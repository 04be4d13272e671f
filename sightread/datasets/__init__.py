"""Photos with labels, and the files that labels are kept in."""
