"""Readers for the files of office programs, other than Word's."""
