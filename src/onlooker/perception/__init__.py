"""Images become features here."""
