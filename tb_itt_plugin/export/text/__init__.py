"""A summary or a comparison as text and as Markdown."""
