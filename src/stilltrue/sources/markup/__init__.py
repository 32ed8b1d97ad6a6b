"""What the readers of formatted text share: superscripts, notes, equations, list numbers and CSS."""
