"""A vision-language model as the reader."""
