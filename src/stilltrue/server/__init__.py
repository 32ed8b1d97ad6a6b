"""The HTTP server on loopback: the API and the web app."""
