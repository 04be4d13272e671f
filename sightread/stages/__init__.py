"""The stages of inference: encode, detect and read. Every interface runs these same classes."""
