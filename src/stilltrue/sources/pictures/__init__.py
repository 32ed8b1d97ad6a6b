"""Read text from screen frames, screenshots, photos and scans."""
