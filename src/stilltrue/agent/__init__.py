"""Runs tasks: a model uses tools in a workspace, within the user's permissions, alone or as Orchestra."""
