"""The definition of a tool, and the loop in which a model calls tools."""
