"""Files, and the names and text that users give."""
