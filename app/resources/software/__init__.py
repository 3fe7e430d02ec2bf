"""What the software configuration types and their routes share."""
