"""Routes from a builder to the user."""
