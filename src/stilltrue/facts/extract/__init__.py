"""Turn a message into claims: a subject, an attribute and a value for each thing that it states."""
