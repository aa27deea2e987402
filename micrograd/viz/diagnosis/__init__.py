"""Reports on a graph whose gradients have gone wrong."""
