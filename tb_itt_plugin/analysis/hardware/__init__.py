"""What the hardware was doing."""
