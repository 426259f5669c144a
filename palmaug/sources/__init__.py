"""Finding photos, their palms and their pixels."""
