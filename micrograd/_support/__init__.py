"""What the lesson files lean on: edge cases, wording and plumbing. Nothing here is public."""
