"""The browser recorder: play a plant, keep the runs as logs, and watch their clone drive."""
