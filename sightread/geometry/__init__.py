"""Polygons, and the ribbons that give text of any shape a top edge and a direction."""
