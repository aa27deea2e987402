"""Stage 3: how it looks. From a timeline to SVG pictures, and the player's scripts."""
