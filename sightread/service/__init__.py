"""The HTTP application and its page. The models are behind `Backend`, so it needs no Ray."""
