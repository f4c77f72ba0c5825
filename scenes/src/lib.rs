//! Renderers, generated graphs and replay.
