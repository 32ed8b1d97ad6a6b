"""The derived indexes: keywords, vectors, and the catalog that ranking reads."""
