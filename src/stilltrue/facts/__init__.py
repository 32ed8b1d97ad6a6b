"""Facts: how statements become them, how they age, and how they are found."""
