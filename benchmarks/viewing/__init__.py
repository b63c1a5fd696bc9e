"""How soon the tab and an export answer."""
