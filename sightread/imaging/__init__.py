"""Loading photos as RGB pixels, and drawing results on them."""
