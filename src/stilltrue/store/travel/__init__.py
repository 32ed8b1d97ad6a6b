"""The trip planner's tables."""
