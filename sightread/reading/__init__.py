"""A photo and its polygons to text: a compact CTC network, or any vision-language model."""
