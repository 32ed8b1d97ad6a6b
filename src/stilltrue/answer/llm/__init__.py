"""An answer by a model, and the code that holds it to its evidence."""
