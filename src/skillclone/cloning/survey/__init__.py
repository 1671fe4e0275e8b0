"""What the logs show before any controller: useful rows and columns, plant and task."""
