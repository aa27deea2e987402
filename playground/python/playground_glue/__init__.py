"""What the page asks of Python. src/page/replies.ts has the shapes of the replies."""
