"""Ray programs, and the start of the embedded Ray."""
