"""Training steps and the data that feeds them. Nothing here knows of Ray."""
