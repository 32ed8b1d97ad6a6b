"""Export a trip as a calendar, Markdown or HTML."""
