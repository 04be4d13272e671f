"""Pick photos from results: by words, script, text area or doubt."""
