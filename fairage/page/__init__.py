"""What all HTML reports share: the layout, tables of text, and embedded pictures."""
