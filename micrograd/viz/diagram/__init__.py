"""Stage 1: what a picture shows. From a graph to named boxes and arrows."""
