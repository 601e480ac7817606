"""A tree drawn as SVG or DOT."""
